;! wave 64
;! expect v2 = (lane + 1) / 2
v_and_b32 v1, 1, v0
v_cmp_eq_u32 vcc, 0, v1
v_mbcnt_lo_u32_b32 v2, vcc_lo, 0
v_mbcnt_hi_u32_b32 v2, vcc_hi, v2
