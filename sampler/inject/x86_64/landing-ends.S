/* The parts of the landing that C cannot say. */
#include <asm/errno.h>

#include "sampler/inject/landing-stack.h"

#define SAVED_RIP (16 * 8)
#define RED_ZONE 128
#define SYSCALL_SIZE 2
#define XSAVE_PARTS 0x800ff /* up to AVX-512, and APX; nothing that runs here touches AMX */
#define XSAVE_SIZE 4096

.macro function name
	.globl \name
	.hidden \name
	.type \name, @function
\name:
.endm

	.section scaler_landing, "ax", @progbits

/* rdi: the visit. rbx: the thread's registers, which end where its red zone begins. */
function landing_start
	call landing_run
	mov %rbx, %rsp
	test %al, %al
	jz 1f
	movq $-EINTR, (%rsp)
	addq $SYSCALL_SIZE, SAVED_RIP(%rsp)
1:	.irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
	pop %\register
	.endr
	popfq
	ret $RED_ZONE

function landing_unmap_stack
	mov $LANDING_STACK_SIZE, %esi
	mov $SYS_munmap, %r8d
function landing_syscall
	mov %r8, %rax
1:	mov %rcx, %r10
	syscall
	ret

function landing_map_stack
	xor %edi, %edi
	mov $LANDING_STACK_SIZE, %esi
	mov $LANDING_STACK_PROTECTION, %edx
	mov $LANDING_STACK_FLAGS, %ecx
	or $-1, %r8
	xor %r9d, %r9d
	mov $SYS_mmap, %eax
	jmp 1b

function landing_load_on
	push %rbp
	mov %rsp, %rbp
	lea LANDING_STACK_SIZE - XSAVE_SIZE(%rsi), %rsp
	mov $XSAVE_PARTS, %eax
	xor %edx, %edx
	xsave64 (%rsp)
	call landing_load
	mov %rax, %rcx
	mov $XSAVE_PARTS, %eax
	xor %edx, %edx
	xrstor64 (%rsp)
	mov %rcx, %rax
	leave
	ret

	.section .note.GNU-stack, "", @progbits
