#include "interpose/join/adopt.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "interpose/arena/thread.h"
#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"
#include "interpose/join/tenants.h"
#include "interpose/patch/patch.h"
#include "interpose/stacks/capture.h"
#include "interpose/timing/frames.h"
#include "interpose/timing/hooks.h"
#include "interpose/timing/special.h"

#define STACK_MARGIN (256U << 10) /* how much deeper than now a stack is taken to be readable */
#define LEAST_STACK (16U << 10)
#define DESCRIPTOR_SLACK (8U << 10) /* of a stack's block, above its thread's descriptor */

/*
 * Glibc keeps the block that holds a thread's stack, and that block's size, side by side in the
 * thread's descriptor, which is at the block's top. The first thread has no such block.
 */
static struct stack_bounds stack_of(const struct arena_thread *thread)
{
	const uint32_t *bytes = real_from("libc.so.6", "_thread_db_sizeof_pthread");
	const uintptr_t *end = real_from(ARCH_LOADER, "__libc_stack_end");
	const uintptr_t *words = (const uintptr_t *)thread->self;

	for (size_t i = 0; bytes && i + 1 < *bytes / sizeof(*words); i++)
		if (words[i] && words[i] < thread->self && words[i + 1] >= LEAST_STACK &&
		    words[i + 1] < words[i] &&
		    words[i] + words[i + 1] - thread->self - *bytes < DESCRIPTOR_SLACK)
			return (struct stack_bounds){ words[i], thread->self };
	return end ? capture_first_stack(*end) : (struct stack_bounds){ 0, 0 };
}

/* The program may have put guard pages anywhere, so the kernel is asked what can be read. */
static void find_stack(const struct arena_thread *thread)
{
	struct stack_bounds stack = stack_of(thread);
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);

	if (here - stack.low >= stack.top - stack.low)
		return;
	for (uintptr_t margin = STACK_MARGIN; margin >= page_size / 2; margin /= 2) {
		uintptr_t low = MAX(here - margin, stack.low) & -page_size;

		if (SYSCALL(SYS_madvise, low, stack.top - low, MADV_POPULATE_READ) == 0) {
			own_stack = (struct stack_bounds){ low, stack.top };
			return;
		}
	}
}

void adopt_thread(struct arena_thread *thread)
{
	struct tenant *tenant = tenant_own();
	stack_t aside = { .ss_flags = SS_DISABLE };

	tenant->pid = thread->pid;
	tenant->tid = thread->tid;
	tenant->outermost = thread->pid == thread->tid ? UINTPTR_MAX : 0;
	if (is_filtered)
		return;
	SYSCALL(SYS_sigaltstack, NULL, &aside);
	thread->signal_stack = (uintptr_t)aside.ss_sp;
	thread->signal_stack_size = aside.ss_flags & SS_DISABLE ? 0 : aside.ss_size;
	if (!own_stack.top && arena->captures.period)
		find_stack(thread);
}

void adopt_caller(const struct slot *slot, uintptr_t sp)
{
	struct tenant *tenant = tenant_own();

	if (sp <= tenant->outermost || !local.thread || !fresh.gate || local.busy ||
	    local.top->sp != FRAME_FLOOR || modules[slot->module].is_system)
		return;
	struct arena_thread *thread = hook_claim(sp, 0);

	if (!thread)
		return;
	if (sp - thread->signal_stack >= thread->signal_stack_size) {
		tenant->outermost = sp;
		frames_move_root(thread, modules[slot->module].text, arch_clock());
	}
	hook_release();
}

void *adopt_wrapper(const char *symbol)
{
	return dynamic_address(&module_at((uintptr_t)adopt_wrapper)->dynamic, symbol);
}
