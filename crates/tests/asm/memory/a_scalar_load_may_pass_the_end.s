;! pointer data = 1, 2, 3
;! expect s10 = 3
;! expect s11 = 0
s_load_dwordx4 s[8:11], s[0:1], 0
