#include "interpose/compat/seccomp.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/socket.h>

#include "interpose/arena/reach.h"
#include "interpose/patch/tables.h"

#define AUDIT_ARCH_OURS (ARCH_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE)

static bool jump_is_taken(const struct sock_filter *jump, uint32_t value)
{
	switch (BPF_OP(jump->code)) {
	case BPF_JEQ:
		return value == jump->k;
	case BPF_JGT:
		return value > jump->k;
	case BPF_JGE:
		return value >= jump->k;
	default:
		return value & jump->k;
	}
}

/* Knows the instructions that libseccomp writes, and expects the worst of any other. */
static uint32_t verdict_on(const struct sock_fprog *filter, const struct seccomp_data *call)
{
	uint32_t value = 0;

	for (size_t next = 0; next < filter->len;) {
		const struct sock_filter *step = &filter->filter[next++];

		switch (step->code) {
		case BPF_LD | BPF_W | BPF_ABS:
			if (step->k > sizeof(*call) - sizeof(value))
				return SECCOMP_RET_KILL_PROCESS;
			memcpy(&value, (const char *)call + step->k, sizeof(value));
			break;
		case BPF_ALU | BPF_AND:
			value &= step->k;
			break;
		case BPF_JMP | BPF_JA:
			next += step->k;
			break;
		case BPF_JMP | BPF_JEQ:
		case BPF_JMP | BPF_JGT:
		case BPF_JMP | BPF_JGE:
		case BPF_JMP | BPF_JSET:
			next += jump_is_taken(step, value) ? step->jt : step->jf;
			break;
		case BPF_RET:
			return step->k & SECCOMP_RET_ACTION_FULL;
		default:
			return SECCOMP_RET_KILL_PROCESS;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}

void seccomp_note_filter(const struct sock_fprog *filter)
{
	static const int numbers[] = { SYS_socket, SYS_setsockopt, SYS_bind, SYS_connect,
				       SYS_sendto, SYS_recvmsg,    SYS_futex };
	/* The arguments are socket()'s, which are the ones that filters look at. */
	struct seccomp_data call = { .arch = AUDIT_ARCH_OURS,
				     .args = { AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC } };

	if (!filter || !filter->filter || !filter->len)
		return;
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		call.nr = numbers[i];
		uint32_t verdict = verdict_on(filter, &call);

		if (verdict != SECCOMP_RET_ALLOW && verdict != SECCOMP_RET_ERRNO)
			reach_forbid_sockets();
	}
}
