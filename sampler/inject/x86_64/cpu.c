#include "sampler/inject/cpu.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#define RED_ZONE 128
#define SYSCALL_SIZE 2
#define TRAP_FLAG 0x100
#define DIRECTION_FLAG 0x400
#define REGISTERS_OF_SHADOW_STACK 0x204 /* NT_X86_SHSTK */

/* What a system call holds in rax at a stop, if the kernel means to make it again. */
enum restart {
	RESTART_SYS = -512,
	RESTART_NO_HANDLER = -514,
	RESTART_BLOCK = -516, /* by restart_syscall, which knows the time that is left */
};

bool cpu_settle(struct tracee *tracee)
{
	struct user_regs_struct *r = &tracee->registers;

	if (!tracee_get(tracee, NT_PRSTATUS, r, sizeof(*r)))
		return false;
	long call = (long)r->orig_rax;

	if (call >= 0 && call != SYS_close && (long)r->rax == -EINTR) {
		r->rax = RESTART_NO_HANDLER;
		tracee_set(tracee, NT_PRSTATUS, r, sizeof(*r));
	}
	bool restarts = call >= 0 && (long)r->rax <= RESTART_SYS && (long)r->rax >= RESTART_BLOCK;

	tracee->call = (struct system_call){ .number = restarts ? call : -1,
					     .arguments = { r->rdi, r->rsi, r->rdx, r->r10 } };
	tracee->sp = r->rsp;
	tracee->pc = r->rip;
	return true;
}

void cpu_list_registers(const struct tracee *tracee, uint64_t out[UNWIND_PC + 16])
{
	const struct user_regs_struct *r = &tracee->registers;
	const uint64_t listed[] = { r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi,
				    r->rbp, r->rsp, r->rip, r->r8,  r->r9,  r->r10,
				    r->r11, r->r12, r->r13, r->r14, r->r15 };

	memcpy(out, listed, sizeof(listed));
}

bool cpu_is_signal_return(const uint8_t code[CPU_CODE_SIZE])
{
	static const uint8_t returns[] = {
		0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05
	};

	return !memcmp(code, returns, sizeof(returns));
}

const char *cpu_hindrance(const struct tracee *tracee)
{
	uint64_t pointer;

	if (tracee_get(tracee, REGISTERS_OF_SHADOW_STACK, &pointer, sizeof(pointer)))
		return "it has a shadow stack; start it without glibc.cpu.hwcaps=SHSTK";
	if (!tracee_get(tracee, NT_X86_XSTATE, &pointer, sizeof(pointer)))
		return "this CPU has no XSAVE; start the program under scaler-record";
	return NULL;
}

bool cpu_divert(struct tracee *tracee, uint64_t start, const void *visit, size_t size)
{
	struct user_regs_struct r = tracee->registers;

	if (tracee->call.number >= 0) {
		r.rax = (long)r.rax == RESTART_BLOCK ? SYS_restart_syscall : r.orig_rax;
		r.rip -= SYSCALL_SIZE;
	}
	/* As landing_start pops them. */
	const uint64_t saved[] = { r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp,    r.r8, r.r9,
				   r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.eflags, r.rip };

	r.rbx = r.rsp - RED_ZONE - sizeof(saved);
	r.rdi = r.rsp = (r.rbx - size) & -16ULL;
	r.rip = start;
	r.orig_rax = -1;
	r.eflags &= ~(TRAP_FLAG | DIRECTION_FLAG);
	return tracee_push(tracee, r.rbx, saved, sizeof(saved)) &&
	       tracee_push(tracee, r.rdi, visit, size) && tracee_has_room(tracee, r.rsp) &&
	       tracee_set(tracee, NT_PRSTATUS, &r, sizeof(r));
}
