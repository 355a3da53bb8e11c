;! wave 32, 64
;! error control reaches padding
s_code_end
