;! groups 3
;! buffer data[1]
;! expect data = 95
s_mov_b32 m0, 64
v_mov_b32 v1, 8
v_mov_b32 v2, 1
ds_add_rtn_u32 v3, v1, v2 gds
buffer_atomic_umax v3, off, s[0:3], 0
