; Copies a text without its dots. Each of 64 lanes takes a byte, and counts the lower lanes that keep theirs.
; s[0:3] is the input and s[4:7] the output. To assemble it:
;   llvm-mc-22 -triple=amdgcn -mcpu=gfx1030 -mattr=+wavefrontsize64 -filetype=obj shader.s |
;     llvm-objcopy-22 -O binary - code.bin
buffer_load_ubyte v1, v0, s[0:3], 0 offen
s_waitcnt vmcnt(0)
v_cmpx_ne_u32 '.', v1
v_mbcnt_lo_u32_b32 v2, exec_lo, 0
v_mbcnt_hi_u32_b32 v2, exec_hi, v2
buffer_store_byte v1, v2, s[4:7], 0 offen
s_endpgm
