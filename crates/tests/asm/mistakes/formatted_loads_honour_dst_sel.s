; Two 8-bit unsigned integers, selected as (y, 0, 1, x).
;! memory data = 0x0907
;! user data, data >> 32, 4, 5 | 0 << 3 | 1 << 6 | 4 << 9 | 18 << 12 | 0x31000000
;! expect v4 = 9
;! expect v5 = 0
;! expect v6 = 1
;! expect v7 = 7
buffer_load_format_xyzw v[4:7], off, s[0:3], 0
