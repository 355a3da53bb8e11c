;! wave 32, 64
;! expect v1 = lane * 4 + 3
v_mov_b32 v1, v0
s_call_b64 s[10:11], twice
s_call_b64 s[10:11], twice
s_branch end
twice:
v_lshl_add_u32 v1, v1, 1, 1
s_setpc_b64 s[10:11]
end:
