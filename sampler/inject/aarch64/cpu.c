#include "sampler/inject/cpu.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "sampler/inject/aarch64/frame.h"

#define SVC 0xd4000001
#define BRANCH_TYPE 0xc00 /* in PSTATE: what BTI demands of the next instruction */
#define SVE_IS_LIVE 1

/* Sets of registers that older headers lack. */
#define REGISTERS_OF_STREAMING 0x40b /* NT_ARM_SSVE */
#define REGISTERS_OF_MATRIX 0x40c    /* NT_ARM_ZA */
#define REGISTERS_OF_GUARD 0x410     /* NT_ARM_GCS */

struct signal_frame {
	siginfo_t info;
	ucontext_t context;
};

#define AT(field) offsetof(struct signal_frame, context.field)

_Static_assert(AT(uc_stack) == FRAME_SIGNAL_STACK, "");
_Static_assert(AT(uc_mcontext.regs) == FRAME_X0, "");
_Static_assert(AT(uc_mcontext.sp) == FRAME_SP_AND_PC, "");
_Static_assert(AT(uc_mcontext.pstate) == FRAME_PSTATE, "");
_Static_assert(AT(uc_mcontext.__reserved) + offsetof(struct fpsimd_context, fpsr) == FRAME_FPSR,
	       "");
_Static_assert(AT(uc_mcontext.__reserved) + offsetof(struct fpsimd_context, vregs) == FRAME_V0, "");

/* How the sets of SVE and SME begin. */
struct scalable_header {
	uint32_t size, max_size;
	uint16_t length, max_length, flags, reserved;
};

static bool is_call_at(const struct tracee *tracee, uint64_t address)
{
	uint32_t word = 0;

	return tracee_read(tracee, address, &word, sizeof(word)) && word == SVC;
}

static bool may_have_time_left(uint64_t call)
{
	return call == SYS_nanosleep || call == SYS_clock_nanosleep || call == SYS_futex;
}

/*
 * Before a stop the kernel has already moved a call back to be made again, and forgotten the first
 * argument of one that failed. So both are known only by what was seen just before.
 */
bool cpu_settle(struct tracee *tracee)
{
	struct user_regs_struct *r = &tracee->registers;
	const struct system_call *seen = &tracee->seen;

	if (!tracee_get(tracee, NT_PRSTATUS, r, sizeof(*r)))
		return false;
	bool is_same = seen->number >= 0 && seen->sp == r->sp && (long)r->regs[8] == seen->number &&
		       seen->arguments[1] == r->regs[1] && is_call_at(tracee, seen->pc - 4);

	if (is_same && r->pc == seen->pc && (long)r->regs[0] == -EINTR) {
		r->regs[0] = seen->arguments[0];
		r->pc -= 4;
		tracee_set(tracee, NT_PRSTATUS, r, sizeof(*r));
	}
	/* Only as the call is made again does the kernel choose restart_syscall for it. */
	if (is_same && r->pc == seen->pc - 4 && may_have_time_left(r->regs[8]) &&
	    (!tracee_remake_call(tracee) || !tracee_get(tracee, NT_PRSTATUS, r, sizeof(*r))))
		return false;
	is_same = is_same && r->pc == seen->pc - 4 && r->sp == seen->sp;
	tracee->call = (struct system_call){ .number = is_same ? (long)r->regs[8] : -1,
					     .arguments = { r->regs[0], r->regs[1], r->regs[2],
							    r->regs[3] } };
	tracee->sp = r->sp;
	tracee->pc = r->pc;
	return true;
}

void cpu_list_registers(const struct tracee *tracee, uint64_t out[UNWIND_PC + 16])
{
	memcpy(out, &tracee->registers, (UNWIND_PC + 1) * sizeof(*out));
}

bool cpu_is_signal_return(const uint8_t code[CPU_CODE_SIZE])
{
	static const uint32_t returns[] = { 0xd2800008 | SYS_rt_sigreturn << 5, SVC };

	return !memcmp(code, returns, sizeof(returns));
}

const char *cpu_hindrance(const struct tracee *tracee)
{
	uint64_t guard[3] = { 0 };

	return tracee_get(tracee, REGISTERS_OF_GUARD, guard, sizeof(guard)) && *guard
		       ? "it has a guarded control stack; start it without glibc.cpu.aarch64_gcs"
		       : NULL;
}

static bool is_using_sme(const struct tracee *tracee)
{
	struct scalable_header streaming = { 0 }, matrix = { 0 };

	tracee_get(tracee, REGISTERS_OF_STREAMING, &streaming, sizeof(streaming));
	tracee_get(tracee, REGISTERS_OF_MATRIX, &matrix, sizeof(matrix));
	return (streaming.flags & SVE_IS_LIVE) || matrix.size > sizeof(matrix);
}

/* Both headers are as long, and the registers follow alike. Returns the size, or -1 without room.
 */
static long add_sve(const struct tracee *tracee, struct sve_context *record, size_t room)
{
	struct scalable_header header = { 0 };

	if (!tracee_get(tracee, NT_ARM_SVE, &header, sizeof(header)) ||
	    !(header.flags & SVE_IS_LIVE))
		return 0;
	size_t size = (SVE_SIG_CONTEXT_SIZE(sve_vq_from_vl(header.length)) + 15) & -16UL;

	if (size > room || !tracee_get(tracee, NT_ARM_SVE, record, size))
		return -1;
	*record = (struct sve_context){ .head = { SVE_MAGIC, size }, .vl = header.length };
	return (long)size;
}

/* Returns how much of the frame is in use, or 0. */
static size_t fill_frame(const struct tracee *tracee, struct signal_frame *frame)
{
	const size_t last_record = 16;
	mcontext_t *machine = &frame->context.uc_mcontext;
	struct fpsimd_context *vectors = (struct fpsimd_context *)machine->__reserved;
	struct user_fpsimd_struct live;

	if (!tracee_get(tracee, NT_FPREGSET, &live, sizeof(live)))
		return 0;
	memcpy(&frame->context.uc_sigmask, &tracee->mask, sizeof(tracee->mask));
	memcpy(machine->regs, tracee->registers.regs, sizeof(machine->regs));
	machine->sp = tracee->registers.sp;
	machine->pc = tracee->registers.pc;
	machine->pstate = tracee->registers.pstate;
	*vectors = (struct fpsimd_context){ .head = { FPSIMD_MAGIC, sizeof(*vectors) },
					    .fpsr = live.fpsr,
					    .fpcr = live.fpcr };
	memcpy(vectors->vregs, live.vregs, sizeof(vectors->vregs));
	long sve = add_sve(tracee, (struct sve_context *)(vectors + 1),
			   sizeof(machine->__reserved) - sizeof(*vectors) - last_record);

	return sve < 0 ? 0 : AT(uc_mcontext.__reserved) + sizeof(*vectors) + sve + last_record;
}

bool cpu_divert(struct tracee *tracee, uint64_t start, const void *visit, size_t size)
{
	struct user_regs_struct r = tracee->registers;
	struct signal_frame frame = { 0 };
	size_t used = is_using_sme(tracee) ? 0 : fill_frame(tracee, &frame);
	uint64_t top = (r.sp - 16) & -16ULL;

	r.regs[19] = top - used;
	r.regs[20] = tracee->call.number == SYS_restart_syscall;
	r.regs[0] = r.sp = (r.regs[19] - size) & -16ULL;
	r.pc = start;
	r.pstate &= ~BRANCH_TYPE;
	return used && tracee_push(tracee, top, &r.regs[16], sizeof(*r.regs)) &&
	       tracee_push(tracee, r.regs[19], &frame, used) &&
	       tracee_push(tracee, r.sp, visit, size) && tracee_has_room(tracee, r.sp) &&
	       tracee_set(tracee, NT_PRSTATUS, &r, sizeof(r));
}
