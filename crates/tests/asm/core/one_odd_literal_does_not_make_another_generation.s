;! error 0xffffffff is not an RDNA2 instruction
; A damaged instruction, whose literal of -2.5 has the form of a scalar load of GCN.
.long 0xffffffff, 0xc0200000
