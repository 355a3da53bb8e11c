;! wave 32, 64
;! lds 1024
;! expect v4 = (lane ^ 1) + 200
;! expect v5 = lane ^ 1
;! expect v6 = (lane + 200 & 255) - (lane < 56 ? 256 : 0)
;! expect v7 = lane << 16 | 5
v_lshlrev_b32 v1, 2, v0
v_add_nc_u32 v2, 200, v0
ds_write2st64_b32 v1, v0, v2 offset1:1
v_xor_b32 v3, 4, v1
ds_read2_b32 v[4:5], v3 offset0:64
ds_read_i8 v6, v1 offset:256
v_mov_b32 v7, 5
ds_read_u16_d16_hi v7, v1
