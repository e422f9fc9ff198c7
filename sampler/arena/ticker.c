#include "sampler/arena/ticker.h"

#include <linux/futex.h>
#include <semaphore.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "interpose/shared/arena.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/memory.h"

#define PAUSED_TICK_NS (20 * NS_PER_MS)
/*
 * A tick may come early, with another timer's interrupt, or a little late. On a CPU that it shares
 * with the program it then settles on the samples, which spares an interrupt of its own.
 */
#define EARLY_NS (300 * NS_PER_US)
#define SLACK_NS (EARLY_NS + 50 * NS_PER_US)

struct ticker {
	struct arena *arena;
	pthread_t thread;
	sem_t stop;
	uint32_t index;
	struct robust_list_head robust;
	struct robust_list entry;
};

static void tick(struct ticker *ticker)
{
	uint64_t now = arch_clock();

	ticker->index = (ticker->index + 1) % ARENA_TICKS;
	ticker->arena->ticks[ticker->index] = now;
	__atomic_store_n(&ticker->arena->tick, now << ARENA_TICK_SHIFT | ticker->index << 1 | 1,
			 __ATOMIC_RELEASE);
}

/*
 * Has the kernel tell the shims when this thread ends, even by SIGKILL. A pthread mutex would keep
 * its links in the arena, where the program could change them.
 */
static void hold_arena(struct ticker *ticker)
{
	uint32_t *word = &ticker->arena->recorder;

	ticker->entry.next = &ticker->robust.list;
	ticker->robust.list.next = &ticker->entry;
	ticker->robust.futex_offset = (long)((uintptr_t)word - (uintptr_t)&ticker->entry);
	syscall(SYS_set_robust_list, &ticker->robust, sizeof(ticker->robust));
	__atomic_or_fetch(word, gettid(), __ATOMIC_RELAXED);
}

static void *keep_ticking(void *argument)
{
	struct ticker *ticker = argument;

	hold_arena(ticker);
	prctl(PR_SET_TIMERSLACK, SLACK_NS);
	for (;;) {
		bool paused = __atomic_load_n(&ticker->arena->paused, __ATOMIC_RELAXED);
		int64_t next =
			clock_ns(CLOCK_MONOTONIC) + (paused ? PAUSED_TICK_NS : TICK_NS - EARLY_NS);
		struct timespec until = { .tv_sec = next / NS_PER_S, .tv_nsec = next % NS_PER_S };

		if (sem_clockwait(&ticker->stop, CLOCK_MONOTONIC, &until) == 0)
			return NULL;
		tick(ticker);
	}
}

int ticker_start(struct arena *arena, struct ticker **out, struct error *err)
{
	struct ticker *ticker = NEW(struct ticker);

	ticker->arena = arena;
	sem_init(&ticker->stop, 0, 0);
	tick(ticker);
	int error = pthread_create(&ticker->thread, NULL, keep_ticking, ticker);

	if (error) {
		free(ticker);
		return error_set(err, -error, "cannot start a thread: %s", strerror(error));
	}
	*out = ticker;
	return 0;
}

void ticker_stop(struct ticker *ticker)
{
	if (!ticker)
		return;
	sem_post(&ticker->stop);
	pthread_join(ticker->thread, NULL);
	sem_destroy(&ticker->stop);
	free(ticker);
}
