/* Idle stubs, for a pause. They keep every register but the flags. */
#include "interpose/shared/arena.h"
#include "interpose/timing/pause.h"

#define ROUTE(field) idle_routes + n * IDLE_ROUTE_SIZE + field(%rip)

	.section .stubs.hot, "ax", @progbits
	.p2align 6
	.globl scaler_idle_stubs
	.hidden scaler_idle_stubs
	.type scaler_idle_stubs, @function
scaler_idle_stubs:
	.cfi_startproc
	.set n, 0
	.rept IDLE_STUBS
	mov %r11, -8(%rsp)
	mov arena(%rip), %r11
	cmpl $0, ARENA_PAUSED(%r11)
	mov -8(%rsp), %r11
	je 1f
	jmp *ROUTE(IDLE_TARGET)
1:	jmp *ROUTE(IDLE_WAKE)
	.set n, n + 1
	.org scaler_idle_stubs + n * IDLE_STUB_SIZE, 0xcc
	.endr
	.cfi_endproc
	.size scaler_idle_stubs, . - scaler_idle_stubs

	.section .note.GNU-stack, "", @progbits
