;! error v_readlane_b32
.long 0xd7600000, 0x00020300
