#include "interpose/compat/address_limit.h"

#include <sys/param.h>

#include "interpose/arena/store.h"
#include "interpose/base/real.h"
#include "interpose/patch/modules.h"

/* As the program last set it, and as the kernel was told. */
static struct rlimit shown, padded;

static bool are_equal(struct rlimit a, struct rlimit b)
{
	return a.rlim_cur == b.rlim_cur && a.rlim_max == b.rlim_max;
}

static struct rlimit kernels_limit(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	SYSCALL(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit);
	return limit;
}

/* Another process may have changed it since. */
static bool is_padded(void)
{
	return !are_equal(shown, padded) && are_equal(kernels_limit(), padded);
}

static rlim_t pad(rlim_t limit)
{
	const struct module *shim = module_at((uintptr_t)pad);

	return shim && limit < SHIM_LEAST_ADDRESS_SPACE ? limit + shim->size + store_mapped : limit;
}

int address_limit_swap(pid_t pid, int resource, const struct rlimit *wanted, struct rlimit *old)
{
	if ((pid && pid != SYSCALL(SYS_getpid)) || (wanted && wanted->rlim_cur > wanted->rlim_max))
		return REAL(prlimit)(pid, resource, wanted, old);
	struct rlimit real = kernels_limit(), before = is_padded() ? shown : real;

	if (wanted) {
		if (arena_size_within(wanted->rlim_cur) < store_mapped)
			store_shrink();
		struct rlimit given = { pad(wanted->rlim_cur), pad(wanted->rlim_max) };

		/* Padding must not turn it into a rise, which takes privilege. */
		if (wanted->rlim_max <= before.rlim_max)
			given.rlim_max = MIN(given.rlim_max, real.rlim_max);
		given.rlim_cur = MIN(given.rlim_cur, given.rlim_max);
		if (REAL(prlimit)(0, resource, &given, NULL) < 0)
			return -1;
		shown = *wanted;
		padded = given;
	}
	if (old)
		*old = before;
	return 0;
}

int address_limit_get(int resource, struct rlimit *old)
{
	return address_limit_swap(0, resource, NULL, old);
}

int address_limit_set(int resource, const struct rlimit *wanted)
{
	return address_limit_swap(0, resource, wanted, NULL);
}

bool address_limit_unpad(pid_t pid)
{
	return is_padded() && SYSCALL(SYS_prlimit64, pid, RLIMIT_AS, &shown, NULL) == 0;
}

/* The hard limit may now stay where it is, and with it the soft one. */
void address_limit_pad_again(void)
{
	struct rlimit soft = { MIN(padded.rlim_cur, shown.rlim_max), shown.rlim_max };

	if (SYSCALL(SYS_prlimit64, 0, RLIMIT_AS, &padded, NULL) < 0)
		SYSCALL(SYS_prlimit64, 0, RLIMIT_AS, &soft, NULL);
}

static void add_limit(struct builder *command, const char *which, rlim_t limit)
{
	if (limit >= SHIM_LEAST_ADDRESS_SPACE)
		return;
	builder_add(command, which);
	builder_add_number(command, limit >> 10);
	builder_add(command, "; ");
}

bool address_limit_add_command(struct builder *command)
{
	if (!is_padded())
		return false;
	add_limit(command, "ulimit -Sv ", shown.rlim_cur);
	add_limit(command, "ulimit -Hv ", shown.rlim_max);
	return true;
}
