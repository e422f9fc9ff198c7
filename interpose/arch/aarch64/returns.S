/*
 * Return stubs: one for each return address that is hooked.
 *
 * The stub, not a private stack, knows where to return, so a call may return late, twice, on
 * another thread or never. Calls and returns stay paired for the branch predictor. At each of a
 * stub's instructions, x30 points into it.
 */
#include "macros.inc"

	.p2align 4
	.globl scaler_return_stubs
	.hidden scaler_return_stubs
	.type scaler_return_stubs, %function
scaler_return_stubs:
	.rept MAX_STUBS
	bti j
	blr x17
	bti j /* longjmp and setcontext come back by a jump */
	b scaler_leave
	.endr
.Lend:
	.size scaler_return_stubs, . - scaler_return_stubs

/*
 * One FDE covers them all. An unwinder takes x30 from where the callee saved it, so its upper bits
 * may hold a signature, whose width only the kernel knows. The rule therefore uses its low bits
 * alone, and needs two addresses. No .cfi directive can give it those, and the loader must
 * relocate them, so the section is writable until RELRO seals it.
 */
#define DW_CFA_def_cfa 0x0c
#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_addr 0x03
#define DW_OP_const4u 0x0c
#define DW_OP_and 0x1a
#define DW_OP_minus 0x1c
#define DW_OP_plus 0x22
#define DW_OP_breg0 0x70
#define DW_EH_PE_pcrel_sdata4 0x1b
#define LINK 30
#define STACK 31

	.section .eh_frame, "aw", %progbits
	.p2align 3
.Lcie:
	.long .Lfde - . - 4, 0
	.byte 1
	.asciz "zR"
	.byte 4, 0x78, LINK /* code and data alignment, 4 and -8; the return column */
	.byte 1, DW_EH_PE_pcrel_sdata4
	/* Unwinders tell frames apart by the CFA. This lies between the callee's and the caller's. */
	.byte DW_CFA_def_cfa, STACK, 8
	.p2align 3, 0
.Lfde:
	.long 2f - . - 4
	.long . - .Lcie
	.long scaler_return_stubs - .
	.long .Lend - scaler_return_stubs
	.byte 0
	.byte DW_CFA_val_expression, STACK, 2, DW_OP_breg0 + STACK, 0
	.byte DW_CFA_expression, LINK, 1f - . - 1
	.byte DW_OP_breg0 + LINK, 0
	.byte DW_OP_addr
	.quad scaler_return_stubs
	.byte DW_OP_minus, DW_OP_const4u
	.long (MAX_STUBS - 1) * ARCH_STUB_SIZE
	.byte DW_OP_and, DW_OP_addr
	.quad stubs + STUBS_RETURN
	.byte DW_OP_plus
1:	.p2align 3, 0
2:
