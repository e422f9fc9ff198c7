/* The parts of the landing that C cannot say. */
#include <asm/errno.h>

#include "sampler/inject/aarch64/frame.h"
#include "sampler/inject/landing-stack.h"

.macro function name
	.globl \name
	.hidden \name
	.type \name, %function
\name:
.endm

	.section scaler_landing, "ax", %progbits
	.p2align 2

/*
 * x0: the visit. x19: a signal frame with the thread's registers. Only rt_sigreturn can restore them
 * all, but it makes the kernel forget how long a sleep has left. For that case, which x20 marks, they
 * are loaded by hand: within libc's system call there is no SVE state, and x17 is free.
 */
function landing_start
	bl landing_run
	mov sp, x19
	add x21, x19, #FRAME_SP_AND_PC
	tst w0, #0xff
	b.eq 1f
	mov x0, #-EINTR
	str x0, [sp, #FRAME_X0]
	ldr x0, [x21, #8]
	add x0, x0, #4
	str x0, [x21, #8]
1:	cbnz x20, 2f
	mov x0, #0
	add x1, sp, #FRAME_SIGNAL_STACK
	mov x8, #SYS_sigaltstack
	svc #0
	mov x8, #SYS_rt_sigreturn
	svc #0

2:	add x0, sp, #FRAME_V0
	ld1 {v0.2d - v3.2d}, [x0], #64
	ld1 {v4.2d - v7.2d}, [x0], #64
	ld1 {v8.2d - v11.2d}, [x0], #64
	ld1 {v12.2d - v15.2d}, [x0], #64
	ld1 {v16.2d - v19.2d}, [x0], #64
	ld1 {v20.2d - v23.2d}, [x0], #64
	ld1 {v24.2d - v27.2d}, [x0], #64
	ld1 {v28.2d - v31.2d}, [x0]
	ldr w0, [sp, #FRAME_FPSR]
	msr fpsr, x0
	ldr x0, [sp, #FRAME_PSTATE]
	msr nzcv, x0
	/* cpu_divert() has left a copy of x16 just below the thread's stack pointer. */
	ldp x16, x17, [x21]
	sub x16, x16, #16
	add x30, sp, #FRAME_X0
	ldp x0, x1, [x30]
	ldp x2, x3, [x30, #16]
	ldp x4, x5, [x30, #32]
	ldp x6, x7, [x30, #48]
	ldp x8, x9, [x30, #64]
	ldp x10, x11, [x30, #80]
	ldp x12, x13, [x30, #96]
	ldp x14, x15, [x30, #112]
	ldp x18, x19, [x30, #144]
	ldp x20, x21, [x30, #160]
	ldp x22, x23, [x30, #176]
	ldp x24, x25, [x30, #192]
	ldp x26, x27, [x30, #208]
	ldp x28, x29, [x30, #224]
	ldr x30, [x30, #240]
	mov sp, x16
	ldr x16, [sp], #16
	ret x17

function landing_unmap_stack
	mov x1, #LANDING_STACK_SIZE
	mov x4, #SYS_munmap
function landing_syscall
	mov x8, x4
1:	svc #0
	ret

function landing_map_stack
	mov x0, #0
	mov x1, #LANDING_STACK_SIZE
	mov x2, #LANDING_STACK_PROTECTION
	mov x3, #LANDING_STACK_FLAGS
	mov x4, #-1
	mov x5, #0
	mov x8, #SYS_mmap
	b 1b

/* The vector registers are in the signal frame. */
function landing_load_on
	stp x29, x30, [sp, #-16]!
	mov x29, sp
	add sp, x1, #LANDING_STACK_SIZE
	bl landing_load
	mov sp, x29
	ldp x29, x30, [sp], #16
	ret

	.section .note.GNU-stack, "", %progbits
