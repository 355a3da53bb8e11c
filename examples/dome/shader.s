; Shades a dome, with a fault to find in the debugger: beyond the rim, its height is the root of a negative number.
; It is assembled like examples/hello.

; The vertex shader: one triangle that covers the target, with its position as the attribute.
v_and_b32 v1, 1, v0
v_lshrrev_b32 v2, 1, v0
v_cvt_f32_u32 v1, v1
v_cvt_f32_u32 v2, v2
v_fma_f32 v1, v1, 4.0, -1.0
v_fma_f32 v2, v2, 4.0, -1.0
v_mov_b32 v3, 0
v_mov_b32 v4, 1.0
exp pos0 v1, v2, v3, v4 done
exp param0 v1, v2, off, off
s_endpgm

; The pixel shader.
.org 0x100
s_mov_b32 m0, s0
v_interp_p1_f32 v2, v0, attr0.x
v_interp_p2_f32 v2, v1, attr0.x
v_interp_p1_f32 v3, v0, attr0.y
v_interp_p2_f32 v3, v1, attr0.y
v_fma_f32 v4, -v2, v2, 1.0
v_fma_f32 v4, -v3, v3, v4
v_sqrt_f32 v4, v4
v_mul_f32 v5, 0.7, v4
v_fmac_f32 v5, -0.5, v2
v_fmac_f32 v5, -0.5, v3
v_mul_f32 v6, 0.5, v5
v_mul_f32 v7, v6, v6
v_mov_b32 v8, 1.0
exp mrt0 v5, v6, v7, v8 done vm
s_endpgm
