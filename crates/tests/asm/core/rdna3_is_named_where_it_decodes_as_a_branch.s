;! error this looks like code for RDNA3
; RDNA3's s_waitcnt lgkmcnt(0), v_mov_b32 v1, 0 and s_endpgm.
.long 0xbf89fc07, 0x7e020280, 0xbfb00000
