;! user 1234
;! expect s10 = 1234
;! expect v1 = lane < 7
;! plan per-lane
v_cmp_gt_u32 s10, 7, v0
s_xor_b32 s10, s10, s0
s_xor_b32 s0, s10, s0
s_xor_b32 s10, s10, s0
v_cndmask_b32 v1, 0, 1, s0
