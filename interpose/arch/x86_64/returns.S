/*
 * Return stubs: one for each return address that is hooked.
 *
 * The stub, not a private stack, knows where to return, so a call may return late, twice, on
 * another thread or never. Calls and returns stay paired for the branch predictor.
 *
 * One FDE covers them all. The caller's rsp is rsp, or rsp + 8 at the `ret`. The CFA is 8 more
 * than that, since unwinders tell frames apart by it. The return address is found by reading the
 * displacement of the stub's own `push`.
 */
#include "macros.inc"

#define PUSHED 0x80, 0, 0x3f, 0x1a, 0x3f, 0x2a, 0x33, 0x24 /* ((rip & 15) >= 15) << 3 */

	.section .stubs.return, "ax", @progbits
	.p2align 4
function scaler_return_stubs
	.cfi_escape 0x0f, 11, 0x77, 8, PUSHED, 0x22       /* CFA */
	.cfi_escape 0x16, 7, 11, 0x77, 0, PUSHED, 0x22    /* rsp */
	/* rip is at (rip | 15) + the 4 bytes before that; .bss follows .text, so they are positive. */
	.cfi_escape 0x10, 16, 10, 0x80, 0, 0x3f, 0x21, 0x12, 0x34, 0x1c, 0x94, 4, 0x22
	.set n, 0
	.rept MAX_STUBS
	call *TARGET-8(%rsp)
	call scaler_leave
	push stubs + STUBS_RETURN + RETURN_SIZE * n(%rip)
	ret
	.set n, n + 1
	.endr
end scaler_return_stubs
