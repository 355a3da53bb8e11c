;! wave 32, 64
;! buffer data = 0, 0, 40, 0, 0xffffffff, 0, 0
;! expect data = wave % 5, (5 - wave % 5) % 5, wave == 32 ? 8 : 0, wave - 1.0, wave - 1, 1, 0
v_mov_b32 v1, 4
buffer_atomic_inc v1, off, s[0:3], 0
buffer_atomic_dec v1, off, s[0:3], 0 offset:4
v_mov_b32 v1, 1
buffer_atomic_csub v1, off, s[0:3], 0 offset:8 glc
v_cvt_f32_u32 v1, v0
buffer_atomic_fmax v1, off, s[0:3], 0 offset:12
v_mov_b32 v2, 1
v_mov_b32 v3, 0
buffer_atomic_add_x2 v[2:3], off, s[0:3], 0 offset:16
buffer_atomic_add v2, off, s[0:3], 0 offset:28
