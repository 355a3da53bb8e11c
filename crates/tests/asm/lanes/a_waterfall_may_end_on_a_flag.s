;! wave 32, 64
;! plan per-lane
;! buffer data[wave] = i * 7 % 5
;! expect v3 = lane * 7 % 5 * 10 + lane
v_lshlrev_b32 v1, 2, v0
buffer_load_dword v2, v1, s[0:3], 0 offen
s_waitcnt vmcnt(0)
s_mov_b64 s[10:11], 0
top:
v_readfirstlane_b32 s8, v2
v_mov_b32 v4, 0
.if wave == 32
s_mov_b32 s12, exec_lo
.else
s_mov_b64 s[12:13], exec
.endif
v_cmpx_eq_u32 s8, v2
s_cbranch_execz skip
s_mul_i32 s9, s8, 10
v_mov_b32 v4, 1
v_add_nc_u32 v3, s9, v0
skip:
.if wave == 32
s_or_b32 exec_lo, exec_lo, s12
v_cmp_ne_u32 vcc_lo, 0, v4
s_or_b32 s10, vcc_lo, s10
s_andn2_b32 exec_lo, exec_lo, s10
s_cbranch_execnz top
s_mov_b32 exec_lo, s10
.else
s_or_b64 exec, exec, s[12:13]
v_cmp_ne_u32 vcc, 0, v4
s_or_b64 s[10:11], vcc, s[10:11]
s_andn2_b64 exec, exec, s[10:11]
s_cbranch_execnz top
s_mov_b64 exec, s[10:11]
.endif
