/*
 * The code that intercepted calls run through. All of it is assembled ahead, so no memory is both
 * writable and executable. Unless the callee is a known function, every register but the flags
 * reaches it, and the caller again, unchanged.
 */
#include "macros.inc"

/* Runs hook_enter() on a struct call, and goes where it says. The slot's index is at NEXT. */
	.p2align 6
function scaler_enter
	move_sp -16
	save r11, r10, rax, r9, r8, rcx, rdx, rsi, rdi
	mov %rsp, %rdi
	call hook_enter
	cmp $1, %eax /* HOOK_STUB */
	restore rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
	move_sp 16
	jb 2f
	je 1f
	move_sp -8
	call *TARGET+8(%rsp)
	mov %rax, (%rsp)
	lea 8(%rsp), %rdi
	mov (%rdi), %rsi
	mov %rax, %rdx
	call hook_leave
	restore rax
	ret
2:	jmp *TARGET(%rsp)
1:	move_sp 8 /* the return stub puts the return address back */
	jmp *NEXT-8(%rsp)
end scaler_enter

/*
 * Called by a return stub, or jumped to by a hot stub, with the stack pointer at S again. What
 * is not a brief watched call is for hook_leave(sp, stub, result).
 */
	.p2align 6
function scaler_leave
	save_and_pop_watched_frame
	.globl scaler_leave_saved
	.hidden scaler_leave_saved
scaler_leave_saved:
	cmpb $0, shortcuts_are_exact(%rip)
	jne scaler_leave_exact
	.globl scaler_leave_by_hook
	.hidden scaler_leave_by_hook
scaler_leave_by_hook:
	/* The way to the clock would overlap a probed call's last work, and be subtracted all the same. */
	open_gate 1f
	mov %fs:LOCAL_TOP(%r11), %rax
	testb $FRAME_IS_TIMED, FRAME_FLAGS(%rax)
	jnz 1f
	lfence
1:	move_sp -16
	save r10, r9, r8, rcx, rdx, rsi, rdi
	lea 72(%rsp), %rdi
	mov (%rdi), %rsi
	mov -16(%rdi), %rdx
	call hook_leave
	restore rdi, rsi, rdx, rcx, r8, r9, r10, rax, r11
	ret
end scaler_leave

function arch_call_libc
	save rbp
	.cfi_offset rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	sub $512, %rsp
	and $-16, %rsp
	fxsave64 (%rsp) /* enough: the functions called use no AVX */
	mov %rdi, %rax
	mov %rsi, %rdi
	mov %rdx, %rsi
	call *%rax
	fxrstor64 (%rsp)
	leave
	.cfi_def_cfa rsp, 8
	ret
end arch_call_libc

function arch_thread_start
	move_sp -8
	call thread_launch /* returns the routine in rax, and its argument in rdx */
	move_sp 8
	mov %rdx, %rdi
	jmp *%rax
end arch_thread_start

/* ---- Entry stubs: one for each slot. */

	.section .stubs.entry, "ax", @progbits
	.p2align 4
function scaler_entry_stubs
	/* CFA = rsp + 8, and 8 more at the last instruction, which follows the push. */
	.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22
	.set n, 0
	.rept MAX_SLOTS
	jmp *slots + n * SLOT_SIZE + SLOT_DISPATCH(%rip)
	.byte 0x68 /* push, in its long form */
	.long n
	.byte 0xe9 /* jmp, likewise */
	.long .Lpushed - . - 4
	.set n, n + 1
	.endr
end scaler_entry_stubs

	.text
function scaler_enter_pushed
	.cfi_adjust_cfa_offset 8
.Lpushed:
	move_sp 8
	cmpb $0, shortcuts_are_exact(%rip)
	je scaler_enter
	jmp scaler_enter_exact
end scaler_enter_pushed
