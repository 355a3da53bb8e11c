;! wave 32, 64
;! user 1
;! expect v2 = 13 + 100
v_add_nc_u32 v1, 100, v0
s_cmp_eq_u32 s0, 1
s_cbranch_scc1 join
v_writelane_b32 v1, s0, 2
join:
v_readlane_b32 s11, v1, 13
v_mov_b32 v2, s11
