;! wave 32, 64
;! lds 256
;! scratch 16
;! pointer data[64]
;! expect v8 = lane + 100
;! expect data[4] = 100, 0, 0, 103
; Lanes take turns at global, shared and private memory.
s_mov_b64 s[10:11], src_shared_base
s_mov_b64 s[12:13], src_private_base
v_mul_u32_u24 v1, 0x5556, v0
v_lshrrev_b32 v1, 16, v1
v_mad_i32_i24 v1, -3, v1, v0
v_lshlrev_b32 v2, 2, v0
v_mov_b32 v3, s1
v_mov_b32 v4, s11
v_cmp_eq_u32_e32 1, v1
v_cndmask_b32_e32 v3, v3, v4
v_mov_b32 v4, s13
v_cmp_ne_u32_e32 2, v1
v_cndmask_b32_e32 v3, v4, v3
v_cndmask_b32_e32 v2, 8, v2
v_add_nc_u32 v5, 100, v0
flat_store_dword v[2:3], v5
s_waitcnt_vscnt null, 0
flat_load_dword v8, v[2:3]
