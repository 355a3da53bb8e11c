;! wave 32, 64
;! buffer data = 5, 0
;! expect data = 5 + 3 * (wave - 9), 77
;! plan per-lane
v_cmpx_le_u32 9, v0
.if wave == 32
s_bcnt1_i32_b32 s10, exec_lo
s_ff1_i32_b32 s12, exec_lo
s_lshl_b32 s12, 1, s12
s_and_saveexec_b32 s12, s12
.else
s_bcnt1_i32_b64 s10, exec
s_ff1_i32_b64 s12, exec
s_lshl_b64 s[12:13], 1, s12
s_and_saveexec_b64 s[12:13], s[12:13]
.endif
s_cbranch_execz end
s_mul_i32 s10, s10, 3
v_mov_b32 v1, s10
buffer_atomic_add v1, off, s[0:3], 0
v_mov_b32 v1, 77
buffer_atomic_or v1, off, s[0:3], 0 offset:4
end:
