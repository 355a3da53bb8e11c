;! buffer data = 5
;! expect data = 8
v_cmpx_le_u32 9, v0
s_ff1_i32_b32 s12, exec_lo
s_lshl_b32 s12, 1, s12
s_and_saveexec_b32 s12, s12
v_mov_b32 v1, 3
buffer_atomic_add v1, off, s[0:3], 0
