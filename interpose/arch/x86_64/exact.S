/*
 * With --exact, the hooks of a call that has a shortcut, does not wait, and is too brief to be logged.
 * They do what quick.h does in half the instructions, and leave all that is rare to it.
 */
#include "exact.h"
#include "macros.inc"

#define SAVED_RDX -48
#define SAVED_RSI -56
#define SAVED_RDI -64
#define SAVED_R8 -72
#define RETURN_STUB SAVED_R8

.macro spill
	mov %rcx, SAVED_RCX(%rsp)
	mov %rdx, SAVED_RDX(%rsp)
	mov %rsi, SAVED_RSI(%rsp)
	mov %rdi, SAVED_RDI(%rsp)
.endm

.macro unspill
	mov SAVED_RCX(%rsp), %rcx
	mov SAVED_RDX(%rsp), %rdx
	mov SAVED_RSI(%rsp), %rsi
	mov SAVED_RDI(%rsp), %rdi
.endm

/* As quick_claim(). Leaves the offset of `local` in r11. */
.macro claim slow
	cmpb $0, hooks_detour(%rip)
	jne \slow
	open_gate \slow
	cmpq $0, %fs:LOCAL_BUSY(%r11)
	jne \slow
	mov %rsp, %fs:LOCAL_BUSY(%r11)
.endm

/* Uses r11. */
.macro release top
	find_local
	.ifnb \top
	mov \top, %fs:LOCAL_TOP(%r11)
	.endif
	movq $0, %fs:LOCAL_BUSY(%r11)
.endm

/* With the thread in rsi and the arena in rdi, makes rax the time and r11 the context's length. */
.macro read_clock must_log
	rdtsc
	shl $32, %rdx
	and $-2, %eax
	or %rdx, %rax
	mov %rax, %r11
	sub THREAD_SINCE(%rsi), %r11
	cmp ARENA_LOGGED(%rdi), %r11
	jg \must_log
	mov %rax, THREAD_SINCE(%rsi)
.endm

/* Starts the clock of the frame in rcx, and pushes it. */
.macro begin_call
	read_clock 8f
	mov %rax, FRAME_START(%rcx)
	mov THREAD_CONTEXT(%rsi), %eax
	and $IN_ARENA, %eax
	add %r11, CELL_CONTEXT(%rdi,%rax)
	mov FRAME_CELL(%rcx), %eax
	mov %eax, THREAD_CONTEXT(%rsi)
	and $IN_ARENA, %eax
	incq CELL_COUNT(%rdi,%rax)
	mov FRAME_EDGE(%rcx), %eax
	and $IN_ACTIVE, %eax
	movl $1, THREAD_ACTIVE(%rsi,%rax,4)
	mov %rsp, FRAME_SP(%rcx)
	release %rcx
	unspill
.endm

/* In place of scaler_enter. The slot is in rcx, and later the frame. */
	.p2align 6
function scaler_enter_exact
	mov %r11, SAVED_R11(%rsp)
	mov %rax, SAVED_RAX(%rsp)
	claim 9f
	spill
	imul $SLOT_SIZE, NEXT(%rsp), %rcx
	lea slots(%rip), %rax
	add %rax, %rcx
	cmpb $TIMED_MODE, SLOT_MODE(%rcx)
	jne 8f
	cmpb $LAST_PLAIN_ROLE, SLOT_ROLE(%rcx)
	ja 5f
1:	mov %fs:LOCAL_THREAD(%r11), %rsi
	test %rsi, %rsi
	jz 8f
	mov arena(%rip), %rdi
	testl $PAUSE_BITS, ARENA_RECORDER(%rdi)
	jnz 8f

	/* The shortcut, in rax. Without a page, the start of the arena holds no such key. */
	mov SLOT_EDGE(%rcx), %edx
	shl $KEY_EDGE_SHIFT, %rdx
	xor (%rsp), %rdx
	movzbl %dh, %eax
	xor %dl, %al
	shl $4, %eax
	add THREAD_SHORTCUTS(%rsi), %eax
	and $IN_ARENA, %eax
	add %rdi, %rax
	cmp (%rax), %rdx
	jne 4f

3:	mov %fs:LOCAL_TOP(%r11), %r11
	cmpq $0, FRAME_SIZE + FRAME_SP(%r11)
	jne 8f
	cmp %rsp, FRAME_SP(%r11)
	jbe 8f
	testb $1, FRAME_START(%r11)
	jnz 8f
	movzwl FRAME_FLAGS(%r11), %edx
	and $NEEDS_CONSULTING | FRAME_IS_TIMED, %edx
	cmp $FRAME_IS_TIMED, %edx
	jne 8f
	add $FRAME_SIZE, %r11
	mov SLOT_EDGE(%rcx), %edx
	mov %edx, FRAME_EDGE(%r11)
	and $IN_ACTIVE, %edx
	cmpl $0, THREAD_ACTIVE(%rsi,%rdx,4)
	jne 8f
	mov SLOT_TARGET(%rcx), %rdx
	mov %rdx, TARGET(%rsp)
	mov NEXT(%rsp), %edx
	mov %edx, FRAME_SLOT(%r11)
	mov SHORTCUT_CELL(%rax), %edx
	mov %edx, FRAME_CELL(%r11)
	movzwl SHORTCUT_FLAGS(%rax), %edx
	mov %dx, FRAME_FLAGS(%r11)
	mov THREAD_OVERHEAD(%rsi), %rdx
	mov %rdx, FRAME_OVERHEAD(%r11)
	movzwl SHORTCUT_STUB(%rax), %edx
	mov %dx, FRAME_STUB(%r11)
	cmpb $FIRST_WRAPPED_ROLE, SLOT_ROLE(%rcx)
	mov %r11, %rcx
	jb 2f
	begin_call
	move_sp -8
	call *TARGET+8(%rsp)
	move_sp 8
	mov %rax, -16(%rsp)
	jmp scaler_leave_exact

	/* By its return stub, which is checked since its number comes from the arena. */
2:	shl $4, %edx
	lea stubs + STUBS_RETURN(%rip), %rax
	mov (%rax,%rdx), %rax
	cmp (%rsp), %rax
	jne 8f
	lea scaler_return_stubs(%rip), %rax
	add %rdx, %rax
	mov %rax, RETURN_STUB(%rsp)
	begin_call
	mov SAVED_RAX(%rsp), %rax
	mov SAVED_R11(%rsp), %r11
	move_sp 8
	jmp *RETURN_STUB-8(%rsp)
	.cfi_adjust_cfa_offset 8

4:	xor $SHORTCUT_SIZE, %rax
	cmp (%rax), %rdx
	je 3b
	jmp 8f

	/* As is_ordinary(). */
5:	cmpb $UNLOCK_ROLE, SLOT_ROLE(%rcx)
	jbe 6f
	cmpb $MUTEX_ROLE, SLOT_ROLE(%rcx)
	jne 8f
	cmpl $0, (%rdi)
	je 1b
	jmp 8f
6:	shl $WAITER_SHIFT - 3, %edi
	and $(WAITER_BUCKETS - 1) << WAITER_SHIFT, %edi
	lea fresh + FRESH_WAITERS(%rip), %rax
	cmpl $0, (%rax,%rdi)
	je 1b

8:	release
	unspill
9:	mov SAVED_RAX(%rsp), %rax
	mov SAVED_R11(%rsp), %r11
	jmp scaler_enter
end scaler_enter_exact

/* In place of scaler_leave_saved. The frame is in rcx, and its cell in rdx. */
	.p2align 6
function scaler_leave_exact
	claim scaler_leave_by_hook
	spill
	mov %fs:LOCAL_TOP(%r11), %rcx
	cmp %rsp, FRAME_SP(%rcx)
	jne 8f
	cmp %rsp, FRAME_SP - FRAME_SIZE(%rcx)
	je 8f
	testb $1, FRAME_START(%rcx)
	jnz 8f
	movzwl FRAME_FLAGS(%rcx), %eax
	or $IS_WRAPPED, %eax
	cmp $IS_WRAPPED | IS_WHOLE | FRAME_IS_TIMED, %eax
	jne 8f
	mov %fs:LOCAL_THREAD(%r11), %rsi
	mov arena(%rip), %rdi
	read_clock 8f
	mov %r8, SAVED_R8(%rsp)
	mov FRAME_CELL(%rcx), %edx
	and $IN_ARENA, %edx
	add %rdi, %rdx
	add %r11, CELL_CONTEXT(%rdx)
	incq CELL_TIMED(%rdx)

	/* The cost, in r11, and its part inside the call, in r8. */
	movzbl FRAME_FLAGS + 1(%rcx), %r11d
	mov ARENA_TIMED_COSTS + 8(%rdi,%r11,2), %r8
	mov ARENA_TIMED_COSTS(%rdi,%r11,2), %r11
	sub FRAME_START(%rcx), %rax
	sub THREAD_OVERHEAD(%rsi), %rax
	add FRAME_OVERHEAD(%rcx), %rax
	sub %r8, %rax
	add %rax, CELL_TOTAL(%rdx)
	add %r8, CELL_OVERHEAD(%rdx)
	cmp CELL_LONGEST(%rdx), %rax
	jg 2f
1:	add %r11, THREAD_OVERHEAD(%rsi)
	sub %r8, %r11
	mov FRAME_CELL - FRAME_SIZE(%rcx), %edx
	mov %edx, THREAD_CONTEXT(%rsi)
	and $IN_ARENA, %edx
	add %r11, CELL_OVERHEAD(%rdi,%rdx)
	mov FRAME_EDGE(%rcx), %edx
	and $IN_ACTIVE, %edx
	decl THREAD_ACTIVE(%rsi,%rdx,4)
	movq $0, FRAME_SP(%rcx)
	sub $FRAME_SIZE, %rcx
	release %rcx
	unspill
	mov SAVED_R8(%rsp), %r8
	mov -8(%rsp), %r11
	mov -16(%rsp), %rax
	ret
2:	mov %rax, CELL_LONGEST(%rdx)
	jmp 1b
8:	release
	unspill
	jmp scaler_leave_by_hook
end scaler_leave_exact
