/*
 * The code that intercepted calls run through. Any call may lose x16, x17 and the flags; every
 * other register reaches the callee, and the caller again, unchanged. On the way to the loader's
 * resolver x16 is kept too, since the PLT left the address of the GOT word there. Nothing may be
 * stored below sp.
 *
 * A call whose return is hooked ends in `br x30`, with the return stub in x30 and the function in
 * x17. To an unwinder, the stub is then already the caller.
 */
#include "macros.inc"

/* A struct call. */
#define CALL_TARGET 144
#define CALL_RECORD 160
#define CALL_SIZE 176

.macro each_saved_pair operation
	\operation x0, x1, [sp]
	\operation x2, x3, [sp, #16]
	\operation x4, x5, [sp, #32]
	\operation x6, x7, [sp, #48]
	\operation x8, x9, [sp, #64]
	\operation x10, x11, [sp, #80]
	\operation x12, x13, [sp, #96]
	\operation x14, x15, [sp, #112]
	\operation x16, x18, [sp, #128]
.endm

.macro save_call
	move_sp -CALL_SIZE
	each_saved_pair stp
	stp x29, x30, [sp, #CALL_RECORD]
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	add x29, sp, #CALL_RECORD
.endm

.macro restore_call
	each_saved_pair ldp
	ldp x29, x30, [sp, #CALL_RECORD]
	.cfi_restore x29
	.cfi_restore x30
.endm

.macro spill
	stp x14, x15, [sp, #-16]!
	.cfi_def_cfa_offset 16
.endm

.macro unspill
	ldp x14, x15, [sp], #16
	.cfi_def_cfa_offset 0
.endm

/* Leaves the address of `local` in x16, or goes to `slow` in a new process or after a stay. */
.macro open_gate slow
	load x16, fresh+FRESH_GATE
	cbz x16, \slow
	mrs x17, tpidr_el0
	add x16, x16, x17
.endm

/* Runs hook_enter() for the slot whose index is in x17, and goes where it says. */
	.p2align 6
function scaler_enter
	save_call
	str x17, [sp, #CALL_TARGET + 8]
	mov x0, sp
	bl hook_enter
	cmp w0, #1 /* HOOK_STUB */
	b.hi 2f
	.cfi_remember_state
	restore_call
	b.lo 1f
	ldp x17, x30, [sp, #CALL_TARGET]
	move_sp CALL_SIZE
	br x30
	.cfi_def_cfa_offset CALL_SIZE
1:	ldr x17, [sp, #CALL_TARGET]
	move_sp CALL_SIZE
	br x17
	.cfi_restore_state
2:	ldp x0, x1, [sp]
	ldp x2, x3, [sp, #16]
	ldp x4, x5, [sp, #32]
	ldr x17, [sp, #CALL_TARGET]
	blr x17
	str x0, [sp]
	mov x2, x0
	ldr x1, [sp, #CALL_RECORD + 8]
	add x0, sp, #CALL_SIZE
	bl hook_leave
	ldr x0, [sp]
	ldp x29, x30, [sp, #CALL_RECORD]
	.cfi_restore x29
	.cfi_restore x30
	move_sp CALL_SIZE
	ret
end scaler_enter

/*
 * A return stub jumps here, with its own address in x30. Pops a watched frame if the tick word has
 * not moved; anything else is for hook_leave(sp, stub, result).
 */
	.p2align 6
function scaler_leave
	spill
	open_gate 2f
	ldr x15, [x16, #LOCAL_TOP]
	ldr x14, [x15, #FRAME_SP]
	add x17, sp, #16
	cmp x14, x17
	b.ne 2f
	load x17, arena
	ldr x17, [x17, #ARENA_TICK]
	ldr x14, [x15, #FRAME_START]
	cmp x14, x17
	b.ne 2f
	str xzr, [x15, #FRAME_SP]
	sub x15, x15, #FRAME_SIZE
	str x15, [x16, #LOCAL_TOP]
	unspill
1:	address x16, scaler_return_stubs + 8
	sub x17, x30, x16
	address x16, stubs + STUBS_RETURN
	ldr x30, [x16, x17]
	ret
	.cfi_def_cfa_offset 16
2:	unspill
	save_call
	mov x2, x0
	add x0, sp, #CALL_SIZE
	mov x1, x30
	bl hook_leave
	restore_call
	move_sp CALL_SIZE
	b 1b
end scaler_leave

.macro open_frame
	paciasp
	.cfi_negate_ra_state
	stp x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov x29, sp
	.cfi_def_cfa_register x29
.endm

.macro close_frame
	mov sp, x29
	ldp x29, x30, [sp], #16
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	autiasp
	.cfi_negate_ra_state
.endm

#define LOW_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH_NUMBERS 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

.macro each_vector operation
	.irp i, LOW_NUMBERS, HIGH_NUMBERS
	\operation q\i, [sp, #16 * \i]
	.endr
.endm

/* The sixteen predicates take the room of two vectors. */
.macro each_scalable operation
	.irp i, LOW_NUMBERS
	\operation p\i, [sp, #\i, mul vl]
	.endr
	.irp i, LOW_NUMBERS, HIGH_NUMBERS
	\operation z\i, [sp, #2 + \i, mul vl]
	.endr
.endm

	.arch_extension sve
function arch_call_libc
	open_frame
	mov x16, x0
	mov x0, x1
	mov x1, x2
	adrp x17, arch_keeps_sve
	ldrb w17, [x17, #:lo12:arch_keeps_sve]
	cbnz w17, 1f
	sub sp, sp, #32 * 16
	each_vector str
	blr x16
	each_vector ldr
	b 2f
1:	addvl sp, sp, #-32
	addvl sp, sp, #-2
	each_scalable str
	blr x16
	each_scalable ldr
2:	close_frame
	ret
end arch_call_libc

function arch_thread_start
	open_frame
	bl thread_launch /* returns the routine in x0, and its argument in x1 */
	close_frame
	mov x17, x0
	mov x0, x1
	br x17
end arch_thread_start

/* ---- Hot stubs. `n` is the stub's number. All but their ends run with x14 and x15 spilled. */

#define ROUTE(field) routes+n*ROUTE_SIZE+field

/*
 * Counts the call, or goes to 8 if a probe is due or the thread has no block. A signal handler may
 * count the same call meanwhile, which makes the exclusive store fail.
 */
.macro count
	ldr x16, [x16, #LOCAL_HOT]
	.if n * HOT_SIZE >= 4096
	add x16, x16, #n * HOT_SIZE & ~4095
	.endif
	add x16, x16, #(n * HOT_SIZE & 4095) + HOT_COUNTDOWN
1:	ldxrh w17, [x16]
	sub w17, w17, #1
	stxrh w15, w17, [x16]
	cbnz w15, 1b
	tbnz w17, #15, 8f
.endm

/*
 * Label 8 asks hook_enter() for help; label 9 has it time the call. A thread's first call comes
 * here, so the barrier lets it see the route that another has just filled in.
 */
.macro ways_out
	.cfi_def_cfa_offset 16
8:	mov x16, #0
	b 7f
9:	mov x16, #FROM_HOT_STUB
7:	dmb ishld
	load x17, ROUTE(ROUTE_SLOT)
	eor x17, x17, x16
	unspill
	b scaler_enter
.endm

.macro count_and_jump
	open_gate 8f
	count
	load x17, ROUTE(ROUTE_TARGET)
	unspill
	br x17
.endm

.macro unless_taken
	ldr w17, [x0]
	load w16, ROUTE(ROUTE_BUSY_MASK), x16
	and w17, w17, w16
	load w16, ROUTE(ROUTE_FREE_VALUE), x16
	cmp w17, w16
	b.ne 9f
.endm

.macro unless_awaited
	address x16, fresh + FRESH_WAITERS
	lsr x17, x0, #3
	and x17, x17, #WAITER_BUCKETS - 1
	add x16, x16, x17, lsl #WAITER_SHIFT
	ldr w17, [x16]
	cbz w17, 1f
	unless_taken
1:
.endm

.macro unless_called_by_stub
	address x16, scaler_return_stubs
	sub x16, x30, x16
	cmp x16, #MAX_STUBS * ARCH_STUB_SIZE
	b.lo 9f
.endm

.macro watch
	/* Find the return stub, and keep its number in x14. */
	address x16, stubs
	and x14, x30, #STUB_BUCKETS - 1
	ldrh w14, [x16, x14, lsl #1]
	add x15, x16, #STUBS_RETURN - STUBS_FIRST
	add x16, x15, x14, lsl #4
	ldr x17, [x16]
	cmp x17, x30
	b.ne 3f
2:	open_gate 8f
	ldr x15, [x16, #LOCAL_TOP]
	ldr x15, [x15, #FRAME_SIZE + FRAME_SP]
	cbnz x15, 8f /* no room for a frame */
	count
	/* Push the frame. A signal handler that uses it in between leaves its sp 0, which voids it. */
	open_gate 8f
	ldr x15, [x16, #LOCAL_TOP]
	add x15, x15, #FRAME_SIZE
	add x17, sp, #16
	str x17, [x15, #FRAME_SP]
	mov w17, w14
	movk w17, #n, lsl #16
	str w17, [x15, #FRAME_STUB]
	load x17, arena
	ldr x17, [x17, #ARENA_TICK]
	str x17, [x15, #FRAME_START]
	str x15, [x16, #LOCAL_TOP]
	/* Go on as `enter` does. */
	load x17, ROUTE(ROUTE_TARGET)
	address x16, scaler_return_stubs
	add x30, x16, x14, lsl #4
	unspill
	br x30
	.cfi_def_cfa_offset 16
	/* Along the bucket's chain. */
3:	ldrh w14, [x16, #STUBS_NEXT - STUBS_RETURN]
	add x16, x15, x14, lsl #4
	ldr x17, [x16]
	cmp x17, x30
	b.eq 2b
	cbnz w14, 3b
	/* A new site in the calling object needs a stub. A tail call is only counted. */
	load x16, ROUTE(ROUTE_TEXT)
	load x17, ROUTE(ROUTE_TEXT_SIZE)
	sub x16, x30, x16
	cmp x16, x17
	b.lo 8f
	count_and_jump
.endm

	.p2align 6
	.globl scaler_hot_stubs
	.hidden scaler_hot_stubs
	.type scaler_hot_stubs, %function
scaler_hot_stubs:
	.set n, 0
	.rept ARENA_HOT_COUNTERS
	.cfi_startproc
	bti c
	spill
	.if n >= HOT_FIRST_COUNT_ONLY
	unless_called_by_stub
	count_and_jump
	.elseif n >= HOT_FIRST_LOCK
	unless_taken
	load w17, ROUTE(ROUTE_CONTENDED), x17
	cbnz w17, 4f
	count_and_jump
	.cfi_def_cfa_offset 16
4:	watch
	.elseif n >= HOT_FIRST_WATCHED
	watch
	.elseif n >= HOT_FIRST_WAKE
	unless_awaited
	count_and_jump
	.else
	count_and_jump
	.endif
	ways_out
	.cfi_endproc
	.set n, n + 1
	.org scaler_hot_stubs + n * ARCH_HOT_STUB_SIZE
	.endr
	.size scaler_hot_stubs, . - scaler_hot_stubs

/* ---- For each slot: an entry stub, and the way from there to `enter`. */

	.p2align 4
function scaler_entry_stubs
	.set n, 0
	.rept MAX_SLOTS
	bti c
	adrp x17, slots + n * SLOT_SIZE + SLOT_DISPATCH
	ldr x17, [x17, #:lo12:slots + n * SLOT_SIZE + SLOT_DISPATCH]
	br x17
	.set n, n + 1
	.endr
end scaler_entry_stubs

function scaler_cold_entries
	.set n, 0
	.rept MAX_SLOTS
	bti c
	movz w17, #n & 0xffff
	movk w17, #n >> 16, lsl #16
	b scaler_enter
	.set n, n + 1
	.endr
end scaler_cold_entries

	.hidden arch_keeps_sve
	.comm arch_keeps_sve, 1, 1
