/* spin(has_wide_vectors), for joinee-state.c. */
#define DUMP_SIZE 8192

	.text
	.globl spin
	.type spin, %function

#ifdef __x86_64__

.macro dump to
	.set at, 0
	.irp r, rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15
	mov %\r, \to + at(%rip)
	.set at, at + 8
	.endr
	.irp below, -8, -64, -128
	mov \below(%rsp), %rax
	mov %rax, \to + at(%rip)
	.set at, at + 8
	.endr
	mov $0xff, %eax
	mov $0, %edx
	xsave64 \to + 512(%rip)
	mov \to(%rip), %rax
	mov \to + 24(%rip), %rdx
.endm

spin:	.cfi_startproc
	.irp r, rbx, rbp, r12, r13, r14, r15
	push %\r
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \r, 0
	.endr
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	movups pattern + 32 * \n(%rip), %xmm\n
	test %edi, %edi
	jz 1f
	vmovups pattern + 32 * \n(%rip), %ymm\n
1:
	.endr
	.set at, 0
	.irp r, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
	mov pattern + at(%rip), %\r
	.set at, at + 8
	.endr
	mov %rax, -8(%rsp)
	mov %rbx, -64(%rsp)
	mov %rcx, -128(%rsp)
	dump dumps
	std
2:	cmpl $0, signalled(%rip)
	je 2b
	cld
	dump dumps+DUMP_SIZE
	.irp r, r15, r14, r13, r12, rbp, rbx
	pop %\r
	.cfi_adjust_cfa_offset -8
	.endr
	ret

#else

#define SAVED 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
#define FROM_2 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, SAVED

	.arch_extension sve

.macro point symbol
	adrp x0, \symbol
	add x0, x0, #:lo12:\symbol
.endm

.macro each_register operation
	.irp n, FROM_2
	\operation x\n, [x0, #8 * \n]
	.endr
	.irp n, 0, 1, FROM_2, 31
	\operation q\n, [x0, #256 + 16 * \n]
	.endr
	cbz w1, 1f
	add x0, x0, #1024
	\operation z31, [x0]
	add x0, x0, #256
	\operation p7, [x0]
1:
.endm

.macro each_saved operation
	.irp n, SAVED
	\operation x\n, [sp, #8 * \n]
	.cfi_rel_offset \n, 8 * \n
	.endr
	.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	\operation d\n, [sp, #8 * \n]
	.endr
.endm

spin:	.cfi_startproc
	sub sp, sp, #256
	.cfi_def_cfa_offset 256
	each_saved str
	mov w1, w0
	point pattern
	each_register ldr
	point dumps
	each_register str
2:	point signalled
	ldr w0, [x0]
	cmp w0, #0
	b.eq 2b
	point dumps+DUMP_SIZE
	each_register str
	each_saved ldr
	add sp, sp, #256
	.cfi_def_cfa_offset 0
	ret

#endif

	.cfi_endproc
	.size spin, . - spin
	.section .note.GNU-stack, "", %progbits
