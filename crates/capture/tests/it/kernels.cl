constant int numbers[] = {11, 22};
constant int *constant pointers[] = {numbers, numbers + 1};

kernel void scale(global int *out, char small, local int4 *shared, int factor) {
    int lane = __builtin_amdgcn_workitem_id_x();
    shared[lane].x = *pointers[lane & 1] * factor + small;
    __builtin_amdgcn_s_barrier();
    out[lane] = shared[__builtin_amdgcn_workgroup_size_x() - 1 - lane].x;
}

kernel __attribute__((reqd_work_group_size(8, 4, 1))) void fixed(void) {}
