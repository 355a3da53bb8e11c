; The barrier before the LDS load would let all lanes into the arm, whose loop ends only when an active lane breaks.
;! lds 128
;! user 0, 0, 0, 0
;! buffer counts[32] = 0
;! expect v3 = lane < 4 ? (lane ^ 1) + lane + 1 : 0
v_lshlrev_b32 v1, 2, v0
v_mov_b32 v3, 0
ds_write_b32 v1, v0
v_cmpx_gt_u32 4, v0
s_cbranch_execz done
s_mov_b32 s10, exec_lo
top:
buffer_store_dword v3, v1, s[4:7], 0 offen
v_add_nc_u32 v3, 1, v3
v_cmp_gt_u32 vcc_lo, v3, v0
s_and_saveexec_b32 s11, vcc_lo
s_cbranch_execz stay
s_andn2_b32 s11, s11, exec_lo
s_cbranch_scc0 out
stay:
s_mov_b32 exec_lo, s11
s_branch top
out:
s_mov_b32 exec_lo, s10
v_xor_b32 v1, 4, v1
ds_read_b32 v2, v1
s_waitcnt lgkmcnt(0)
v_add_nc_u32 v3, v2, v3
done:
s_mov_b32 exec_lo, -1
