;! plan per-lane
;! user 5
;! expect v1 = 15 + lane % 4 + 1
v_and_b32 v2, 3, v0
v_mov_b32 v1, 0
s_mov_b32 s4, exec_lo
again:
s_mul_i32 s5, s0, 3
v_add_nc_u32 v1, 1, v1
v_cmpx_le_u32 v1, v2
s_cbranch_execnz again
s_mov_b32 exec_lo, s4
v_add_nc_u32 v1, s5, v1
