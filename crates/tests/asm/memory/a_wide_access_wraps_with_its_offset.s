;! buffer data = 7, 8, 0xfffffffc
;! expect v2 = 0
;! expect v3 = 7
buffer_load_dword v1, off, s[0:3], 0 offset:8
v_and_b32 v1, -4, v1
buffer_load_dwordx2 v[2:3], v1, s[0:3], 0 offen
