;! pointer data = 1, 2, 3, 4
;! expect s0 = 1
;! expect s3 = 4
s_load_dwordx4 s[0:3], s[0:1], 0
