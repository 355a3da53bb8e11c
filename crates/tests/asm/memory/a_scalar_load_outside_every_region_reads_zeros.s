;! user 0x7000, 0
;! expect v1 = 5
s_load_dword s2, s[0:1], 0
s_waitcnt lgkmcnt(0)
v_add_nc_u32 v1, s2, 5
