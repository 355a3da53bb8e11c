;! memory data[40] = i * 0x04040404 + 0x03020100
;! user data + 5, data >> 32, 128, 0x31016fac
;! expect v2 = lane * 0x04040404 + 0x08070605
v_lshlrev_b32 v1, 2, v0
buffer_load_dword v2, v1, s[0:3], 0 offen
