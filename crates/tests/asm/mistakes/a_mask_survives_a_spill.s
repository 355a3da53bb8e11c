;! expect v2 = lane < 5
;! plan per-lane
v_cmp_gt_u32 s10, 5, v0
v_writelane_b32 v1, s10, 3
s_mov_b32 s10, 0
v_readlane_b32 s11, v1, 3
v_cndmask_b32 v2, 0, 1, s11
