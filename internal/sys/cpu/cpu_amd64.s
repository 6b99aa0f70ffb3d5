//go:build !purego

#include "textflag.h"

// func prefetch(p unsafe.Pointer, sizeBytes uintptr)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ p+0(FP), AX
	MOVQ sizeBytes+8(FP), BX
	ADDQ AX, BX
	ANDQ $-64, AX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JB         line
	RET
