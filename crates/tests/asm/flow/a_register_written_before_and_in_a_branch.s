;! user 1
;! expect v1 = lane < 9 ? 3 : lane
;! plan per-lane
v_mov_b32 v1, v0
v_cmpx_gt_u32 9, v0
s_cbranch_execz end
v_mov_b32 v1, 2
s_cmp_eq_u32 s0, 0
s_cbranch_scc1 end
v_add_nc_u32 v1, 1, v1
end:
