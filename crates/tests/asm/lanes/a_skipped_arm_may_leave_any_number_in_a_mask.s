;! plan per-lane
;! user 12345
;! expect v1 = lane < 8 ? lane > 3 : lane > 20
v_cmp_gt_u32 vcc_lo, 8, v0
s_and_saveexec_b32 s4, vcc_lo
s_cbranch_execz other
v_cmp_lt_u32 s0, 3, v0
other:
s_andn2_b32 exec_lo, s4, exec_lo
v_cmp_lt_u32 s5, 20, v0
s_andn2_b32 s0, s0, exec_lo
s_or_b32 s0, s0, s5
s_mov_b32 exec_lo, s4
v_cndmask_b32 v1, 0, 1, s0
