;! expect vcc_hi = 7
;! expect s10 = 0
s_mov_b32 vcc_hi, 7
s_mov_b32 s10, 0
v_cmp_gt_u32 vcc_lo, 0, v0
s_cbranch_vccz end
s_mov_b32 s10, 1
end:
