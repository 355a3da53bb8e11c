; EXEC is empty from the second iteration on, and only the code behind one of the exits asks.
;! user 0, 99
;! expect s12 = 2
s_mov_b32 s10, 1
top:
s_sub_u32 s10, s10, 1
s_cbranch_scc1 out
v_cmp_eq_u32 vcc_lo, s1, v0
s_and_b32 exec_lo, exec_lo, vcc_lo
s_cmp_eq_u32 s0, 0
s_cbranch_scc1 top
s_branch other
out:
s_mov_b32 s12, 1
s_cbranch_execnz done
s_mov_b32 s12, 2
s_branch done
other:
s_mov_b32 s12, 3
done:
s_mov_b32 exec_lo, -1
