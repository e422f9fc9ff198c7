/*
 * What the assembly files share. Scratch values go below the stack pointer: the caller has just
 * made a call, so it keeps nothing there, and signal frames skip those 128 bytes.
 *
 * With S the stack pointer on entry, and so the address of the return address:
 */
#define NEXT -8    /* S-8: the slot's index for `enter`; then the return stub */
#define TARGET -16 /* S-16: the function that the return stub calls */
#define SAVED_R11 -24
#define SAVED_RAX -32
#define SAVED_RCX -40

#include "interpose/patch/tables.h"

#define STUB_SIZE 16
#define PROBE_STUB_SIZE 96

.macro function name
	.globl \name
	.hidden \name
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro save registers:vararg
	.irp register, \registers
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
.endm

.macro restore registers:vararg
	.irp register, \registers
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
.endm

.macro move_sp bytes
	lea \bytes(%rsp), %rsp
	.cfi_adjust_cfa_offset -(\bytes)
.endm

/* Leaves the offset of `local` in r11, or goes to `slow` in a new process. */
.macro open_gate slow
	mov fresh+FRESH_GATE(%rip), %r11
	test %r11, %r11
	jz \slow
.endm

/*
 * The offset again, past the gate. That may have become 0 meanwhile: another thread has ended a stay,
 * or a signal handler has forked.
 */
.macro find_local
	mov local@gottpoff(%rip), %r11
.endm

.macro load_tick register
	mov arena(%rip), \register
	mov ARENA_TICK(\register), \register
.endm

/* Pops the frame of the call at S, if that is a watched one and the tick word has not moved. */
.macro pop_watched_frame slow, frame
	open_gate \slow
	mov %fs:LOCAL_TOP(%r11), \frame
	cmp %rsp, FRAME_SP(\frame)
	jne \slow
	load_tick %r11
	cmp %r11, FRAME_START(\frame)
	jne \slow
	movq $0, FRAME_SP(\frame)
	sub $FRAME_SIZE, \frame
	find_local
	mov \frame, %fs:LOCAL_TOP(%r11)
.endm

/* The same, keeping every register; and returns. */
.macro save_and_pop_watched_frame
	mov %r11, -8(%rsp)
	mov %rax, -16(%rsp)
	pop_watched_frame scaler_leave_saved, %rax
	mov -8(%rsp), %r11
	mov -16(%rsp), %rax
	ret
.endm

	.section .note.GNU-stack, "", @progbits

	.text
