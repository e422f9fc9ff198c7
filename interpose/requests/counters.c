#include "interpose/requests/counters.h"

#include <sys/mman.h>

#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"
#include "interpose/patch/patch.h"
#include "interpose/requests/counter_pages.h"
#include "interpose/shared/counter_attr.h"
#include "interpose/timing/hooks.h"

/* A pair for each kind of core. One counts, and the others hold what they have counted. */
static __thread struct {
	counter_page *instructions[ARENA_COUNTER_KINDS], *cycles[ARENA_COUNTER_KINDS];
	int32_t tid; /* a child of fork has these words, but not the pages */
} own;

static unsigned kinds;
static pthread_key_t end_key;
static __typeof__(pthread_setspecific) *set_specific;

static bool may_open(void)
{
	return (arena->settings.flags & ARENA_COUNTERS) && !arena->filtered;
}

static void unmap(counter_page *page)
{
	if (page && may_open())
		SYSCALL(SYS_munmap, page, page_size);
}

static void close_counters(void *unused)
{
	bool mine = fresh.gate && own.tid == local.tid;

	(void)unused;
	own.tid = 0;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	for (unsigned kind = 0; mine && kind < kinds; kind++) {
		unmap(own.cycles[kind]);
		unmap(own.instructions[kind]);
	}
}

static long open_event(unsigned kind, long leader)
{
	struct perf_event_attr attr = counter_attr(leader < 0, arena->settings.counter_pmus[kind]);

	return SYSCALL(SYS_perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

static counter_page *map_and_close(long fd)
{
	if (fd < 0)
		return NULL;
	long address = SYSCALL(SYS_mmap, NULL, page_size, PROT_READ, MAP_SHARED, fd);

	SYSCALL(SYS_close, fd);
	return address < 0 ? NULL : (counter_page *)address;
}

void counters_open(void)
{
	if (!set_specific || !may_open() || !local.thread)
		return;
	bool all = true;

	for (unsigned kind = 0; kind < kinds; kind++) {
		long leader = open_event(kind, -1);

		own.cycles[kind] = leader < 0 ? NULL : map_and_close(open_event(kind, leader));
		own.instructions[kind] = map_and_close(leader);
		all = all && own.cycles[kind] && own.instructions[kind];
	}
	own.tid = local.tid;
	if (all)
		set_specific(end_key, &own);
	else
		close_counters(NULL);
}

static void in_child(void)
{
	own.tid = 0;
	hook_run(NULL, 0);
	counters_open();
}

void counters_init(void)
{
	if (!may_open())
		return;
	__typeof__(pthread_key_create) *create_key = real_from("libc.so.6", "pthread_key_create");
	int (*at_fork)(void (*)(void), void (*)(void), void (*)(void), void *) =
		real_from("libc.so.6", "__register_atfork");

	if (!create_key || !at_fork || create_key(&end_key, close_counters) != 0)
		return;
	kinds = arena->settings.counter_kinds;
	set_specific = real_from("libc.so.6", "pthread_setspecific");
	at_fork(NULL, NULL, in_child, NULL);
	counters_open();
}

bool counters_read(struct arena_counts *counts, uint32_t *missed)
{
	return own.tid && own.tid == local.tid &&
	       counter_pages_read(own.cycles, kinds, &counts->cycles, missed) &&
	       counter_pages_read(own.instructions, kinds, &counts->instructions, missed);
}
