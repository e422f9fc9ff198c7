/* The stubs of hot edges. `n` is a stub's number. Each falls straight through for its usual call. */
#include "macros.inc"

#define ROUTE(field) routes + n * ROUTE_SIZE + field(%rip)
#define OWN_STUB(i) (FIRST_OWN_STUB + (n - HOT_FIRST_WATCHED) * OWN_STUBS + i)
#define OWN_SITE(i) stubs + STUBS_RETURN + RETURN_SIZE * OWN_STUB(i)(%rip)

/* Counts the call, or goes to `slow` if a probe is due or the thread has no block. */
.macro count slow, scratch
	mov %fs:LOCAL_HOT(%r11), \scratch
	decw n * HOT_SIZE + HOT_COUNTDOWN(\scratch)
	js \slow
.endm

/* Label 8 asks hook_enter() for help; label 9 has it time the call. */
.macro ways_out restore=0
8:	mov ROUTE(ROUTE_SLOT), %r11
	jmp 7f
9:	mov ROUTE(ROUTE_SLOT), %r11
	xor $FROM_HOT_STUB, %r11
7:	mov %r11, NEXT(%rsp)
	.if \restore
	mov SAVED_R11(%rsp), %r11
	.endif
	jmp scaler_enter
.endm

.macro count_and_jump restore=0
	open_gate 8f
	count 8f, %r11
	.if \restore
	mov SAVED_R11(%rsp), %r11
	.endif
	jmp *ROUTE(ROUTE_TARGET)
.endm

/*
 * A function of the C library follows the usual convention. If it has no argument on the stack, an
 * ordinary call will do: no return stub, and no register to keep. Its frame has stub 0.
 */
.macro wrap
	open_gate 8f
	mov %fs:LOCAL_TOP(%r11), %r10
	cmpq $0, FRAME_SIZE + FRAME_SP(%r10)
	jne 8f
	count 8f, %rax
	add $FRAME_SIZE, %r10
	mov %rsp, FRAME_SP(%r10)
	movl $n << 16, FRAME_STUB(%r10)
	load_tick %rax
	mov %rax, FRAME_START(%r10)
	mov %r10, %fs:LOCAL_TOP(%r11)
	move_sp -8
	call *ROUTE(ROUTE_TARGET)
	move_sp 8
	pop_watched_frame scaler_leave, %r10
	ret
.endm

.macro test_lock
	mov (%rdi), %r11d
	and ROUTE(ROUTE_BUSY_MASK), %r11d
	cmp ROUTE(ROUTE_FREE_VALUE), %r11d
.endm

.macro counted_stub
	count_and_jump
	ways_out
.endm

/* Such a function is no longer than the jump to it. */
.macro located_stub
	open_gate 8f
	count 8f, %r11
	mov %fs:0, %rax
	add ROUTE(ROUTE_OFFSET), %rax
	ret
	ways_out
.endm

/* The lock comes first: its holder has its cache line, and other threads write the waiters'. */
.macro wake_stub
	test_lock
	jne 2f
1:	count_and_jump
2:	mov %edi, %r11d
	shl $WAITER_SHIFT - 3, %r11d
	and $(WAITER_BUCKETS - 1) << WAITER_SHIFT, %r11d
	add waiter_table(%rip), %r11
	cmpl $0, (%r11)
	je 1b
	jmp 9f
	ways_out
.endm

.macro wrapped_stub
	wrap
	ways_out
.endm

/* A lock that is free may be taken before the call gets to it, but hardly if it never was before. */
.macro lock_stub
	prefetchw (%rdi) /* or the line would be fetched twice: to be read here, and then written */
	test_lock
	jne 9f
	cmpl $0, ROUTE(ROUTE_CONTENDED)
	jne 1f
	count_and_jump
1:	wrap
	ways_out
.endm

/* A function that looks at its caller must not find a stub there, as after a tail call. */
.macro count_only_stub
	mov %r11, SAVED_R11(%rsp)
	mov (%rsp), %r11
	cmp shim_start(%rip), %r11
	jb 1f
	cmp shim_end(%rip), %r11
	jb 9f
1:	count_and_jump restore=1
	ways_out restore=1
.endm

/*
 * Counts the call and pushes its frame, whose `stub` and `hot` are in the operand. Uses r11 and
 * `frame`.
 * A signal handler that takes the frame in between leaves its sp 0, which voids it.
 */
.macro push_watched_frame operand, slow, frame=%rax
	open_gate \slow
	mov %fs:LOCAL_TOP(%r11), \frame
	cmpq $0, FRAME_SIZE + FRAME_SP(\frame)
	jne \slow /* no room */
	count \slow, %r11
	add $FRAME_SIZE, \frame
	mov %rsp, FRAME_SP(\frame)
	movl \operand, FRAME_STUB(\frame)
	load_tick %r11
	mov %r11, FRAME_START(\frame)
	find_local
	mov \frame, %fs:LOCAL_TOP(%r11)
.endm

/*
 * For one of the edge's busiest sites, a return stub within the hot stub. It has the unwind rules of
 * any other, from the middle of the call: there an unwinder looks for a callee's caller.
 */
.macro watch_own_site i, keep
	.set numbers, n << 16 | OWN_STUB(\i)
	.if \keep
	push_watched_frame $numbers, 6f
	mov SAVED_RAX(%rsp), %rax
	mov SAVED_R11(%rsp), %r11
	.else
	push_watched_frame $numbers, 8f, %r10
	.endif
	move_sp 8
	.byte 0xff /* call *ROUTE(ROUTE_TARGET) */
	.cfi_def_cfa_offset 8
	.cfi_escape 0x16, 7, 2, 0x77, 0                          /* rsp */
	.cfi_escape 0x10, 16, 7, 0x80, 2, 0x94, 4, 0x80, 6, 0x22 /* rip: the push's operand */
	.byte 0x15
	.long routes + n * ROUTE_SIZE + ROUTE_TARGET - . - 4
	push OWN_SITE(\i)
	.cfi_restore rsp
	.cfi_offset rip, -8
	.if \keep
	save_and_pop_watched_frame
	.else
	pop_watched_frame scaler_leave, %r10
	ret
	.endif
.endm

/* Looks up the return stub of the site in r11, and goes on as `enter` does. */
.macro watch_any_site
	mov %rcx, SAVED_RCX(%rsp)
	lea stubs(%rip), %rax
	mov %r11d, %ecx
	and $STUB_BUCKETS - 1, %ecx
	movzwl STUBS_FIRST(%rax,%rcx,2), %ecx
	add %ecx, %ecx /* a row is twice the largest scale */
	cmp STUBS_RETURN(%rax,%rcx,8), %r11
	jne 3f
2:	shr %ecx
	or $n << 16, %ecx
	push_watched_frame %ecx, 5f
	mov ROUTE(ROUTE_TARGET), %r11
	mov %r11, TARGET(%rsp)
	movzwl %cx, %eax
	shl $4, %eax
	add first_return_stub(%rip), %rax
	mov %rax, NEXT(%rsp)
	mov SAVED_RAX(%rsp), %rax
	mov SAVED_RCX(%rsp), %rcx
	mov SAVED_R11(%rsp), %r11
	move_sp 8
	jmp *NEXT-8(%rsp)
	.cfi_adjust_cfa_offset 8
	/* Along the bucket's chain. */
3:	movzwl STUBS_NEXT(%rax,%rcx,8), %ecx
	add %ecx, %ecx
	cmp STUBS_RETURN(%rax,%rcx,8), %r11
	je 2b
	test %ecx, %ecx
	jnz 3b
	/* A new site in the calling object needs a stub. A tail call is only counted. */
	sub ROUTE(ROUTE_TEXT), %r11
	cmp ROUTE(ROUTE_TEXT_SIZE), %r11
	jb 5f
	mov SAVED_RAX(%rsp), %rax
	mov SAVED_RCX(%rsp), %rcx
	count_and_jump restore=1
5:	mov SAVED_RCX(%rsp), %rcx
.endm

.macro save_scratch
	mov %r11, SAVED_R11(%rsp)
	mov %rax, SAVED_RAX(%rsp)
.endm

.if OWN_STUBS != 4
	.error "`watch` has four sites of its own"
.endif

.macro watch keep
	.if \keep
	save_scratch
	.endif
	mov (%rsp), %r11
	cmp OWN_SITE(0), %r11
	jne 10f
	watch_own_site 0, \keep
10:	cmp OWN_SITE(1), %r11
	je 11f
	cmp OWN_SITE(2), %r11
	je 12f
	cmp OWN_SITE(3), %r11
	je 13f
	.if !\keep
	save_scratch
	.endif
	watch_any_site
	jmp 6f
11:	watch_own_site 1, \keep
12:	watch_own_site 2, \keep
13:	watch_own_site 3, \keep
6:	mov SAVED_RAX(%rsp), %rax
	ways_out restore=1
.endm

.macro watched_stub
	watch keep=1
.endm

/* The loader's resolver loses r10 and r11, so a call that is bound lazily cannot rely on them. */
.macro lazy_stub
	watch keep=0
.endm

/*
 * The hot stubs up to number `end`, all of one kind. Each has unwind information of its own. The
 * offset keeps a counted stub's jump off a 32-byte boundary, where Skylake decodes it slowly.
 */
.macro bank end, kind, offset=0
	.rept \end - n
	.p2align 6, 0xcc
	.fill \offset, 1, 0xcc
20:	.cfi_startproc
	\kind
	.cfi_endproc
	.pushsection .rodata
	.long 20b - scaler_hot_stubs
	.popsection
	.set n, n + 1
	.endr
.endm

	.section .rodata
	.p2align 2
	.globl scaler_hot_offsets
	.hidden scaler_hot_offsets
scaler_hot_offsets:

	.section .stubs.hot, "ax", @progbits
/*
 * A return stub calls one of these in place of a probed function. The jumps that lead here are
 * shared, and often mispredicted, so the probe's clock starts only after them.
 */
	.p2align 5
function scaler_probe_stubs
	.set n, 0
	.rept ARENA_HOT_COUNTERS
	mov %r11, SAVED_R11(%rsp)
	mov %rax, SAVED_RAX(%rsp)
	mov %rdx, SAVED_RCX(%rsp)
	open_gate 1f
	mov %fs:LOCAL_TOP(%r11), %r11
	cmp %rsp, FRAME_SP(%r11)
	jne 1f
	lfence
	rdtsc
	and $-2, %eax
	mov %eax, FRAME_START(%r11)
	mov %edx, FRAME_START + 4(%r11)
1:	mov SAVED_RCX(%rsp), %rdx
	mov SAVED_RAX(%rsp), %rax
	mov SAVED_R11(%rsp), %r11
	lfence
	jmp *ROUTE(ROUTE_TARGET)
	.set n, n + 1
	.org scaler_probe_stubs + n * PROBE_STUB_SIZE, 0xcc
	.endr
end scaler_probe_stubs

	.p2align 6
	.globl scaler_hot_stubs
	.hidden scaler_hot_stubs
	.type scaler_hot_stubs, @function
scaler_hot_stubs:
	.set n, 0
	bank HOT_FIRST_LOCATED, counted_stub, 8
	bank HOT_FIRST_WAKE, located_stub
	bank HOT_FIRST_WATCHED, wake_stub
	bank HOT_FIRST_LAZY, watched_stub
	bank HOT_FIRST_WRAPPED, lazy_stub
	bank HOT_FIRST_LOCK, wrapped_stub
	bank HOT_FIRST_COUNT_ONLY, lock_stub
	bank ARENA_HOT_COUNTERS, count_only_stub
	.size scaler_hot_stubs, . - scaler_hot_stubs
	.globl scaler_hot_stubs_end
	.hidden scaler_hot_stubs_end
scaler_hot_stubs_end:

	.section .data.rel.ro, "aw"
	.p2align 3
waiter_table:
	.quad fresh + FRESH_WAITERS
first_return_stub:
	.quad scaler_return_stubs
shim_start:
	.quad __ehdr_start
shim_end:
	.quad __etext
