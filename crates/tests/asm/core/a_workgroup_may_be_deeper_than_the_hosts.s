;! workgroup 2, 1, 128
;! buffer data[256]
;! expect data[256] = i % 2 + i / 2 * 1000
;! plan per-lane
v_lshl_add_u32 v3, v2, 1, v0
v_lshlrev_b32 v3, 2, v3
v_mad_u32_u24 v4, v2, 1000, v0
buffer_store_dword v4, v3, s[0:3], 0 offen
