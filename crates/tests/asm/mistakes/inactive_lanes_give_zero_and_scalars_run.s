;! expect s10 = 0xf0
;! expect s11 = 0xf0
;! expect s12 = 5
s_mov_b32 exec_lo, 0xf0
v_cmp_eq_u32 s10, v0, v0
v_add_co_u32 v1, s11, -1, v0
s_mov_b32 exec_lo, 0
s_mov_b32 s12, 5
