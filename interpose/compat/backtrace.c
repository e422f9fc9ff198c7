#include "interpose/compat/backtrace.h"

#include <execinfo.h>
#include <sys/mman.h>
#include <unwind.h>

#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"

#define ON_STACK 256 /* addresses; a signal stack may be small */

/* From the linker. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static bool is_ours(uintptr_t address)
{
	return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
}

static int keep_theirs(void **to, int room, void *const *from, int count)
{
	int kept = 0;

	for (int i = 0; i < count && kept < room; i++)
		if (!is_ours((uintptr_t)from[i]))
			to[kept++] = from[i];
	return kept;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
EXPORTED int backtrace(void **addresses, int size)
{
	int count = REAL(backtrace)(addresses, size);

	if (count < size || size <= 0 || size > INT32_MAX / 4)
		return keep_theirs(addresses, size, addresses, count);
	/* It was full, so look further: any frame may have a stub, and a few are wrappers. */
	int room = 2 * size + 8;
	size_t bytes = room * sizeof(void *);

	if (room <= ON_STACK) {
		void *all[room];

		return keep_theirs(addresses, size, all, REAL(backtrace)(all, room));
	}
	long mapped = SYSCALL(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1);

	if (mapped < 0)
		return keep_theirs(addresses, size, addresses, count);
	count = keep_theirs(addresses, size, (void **)mapped,
			    REAL(backtrace)((void **)mapped, room));
	SYSCALL(SYS_munmap, mapped, bytes);
	return count;
}

struct filter {
	_Unwind_Trace_Fn trace;
	void *argument;
	__typeof__(_Unwind_GetIP) *get_address;
};

static _Unwind_Reason_Code trace_theirs(struct _Unwind_Context *context, void *argument)
{
	const struct filter *filter = argument;

	if (is_ours(filter->get_address(context)))
		return _URC_NO_REASON;
	return filter->trace(context, filter->argument);
}

static _Unwind_Reason_Code filtered_walk(_Unwind_Trace_Fn trace, void *argument,
					 __typeof__(_Unwind_Backtrace) *walk,
					 __typeof__(_Unwind_GetIP) *get_address)
{
	struct filter filter = { .trace = trace, .argument = argument, .get_address = get_address };

	return walk(trace_theirs, &filter);
}

void backtrace_redirect(struct module *caller, struct call *call)
{
	const struct module *unwinder = module_defining(caller, "_Unwind_Backtrace");

	if (!unwinder)
		return;
	call->argument[2] = (uintptr_t)dynamic_address(&unwinder->dynamic, "_Unwind_Backtrace");
	call->argument[3] = (uintptr_t)dynamic_address(&unwinder->dynamic, "_Unwind_GetIP");
	if (call->argument[2] && call->argument[3])
		call->target = (uintptr_t)filtered_walk;
}
