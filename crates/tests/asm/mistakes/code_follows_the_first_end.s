;! expect v1 = 2
v_mov_b32 v1, 1
s_cmp_eq_u32 s0, 0
s_cbranch_scc1 later
s_endpgm
later:
v_mov_b32 v1, 2
