;! wave 32, 64
;! expect s10 = 1
;! expect s11 = 1
s_mov_b32 s10, 0
s_mov_b32 s11, 0
v_cmp_eq_u32_e32 wave - 1, v0
s_cbranch_vccz none
s_mov_b32 s10, 1
none:
v_cmpx_eq_u32_e32 wave - 1, v0
s_cbranch_execz end
s_mov_b32 s11, 1
end:
