#include "interpose/requests/counters.h"

#include <sys/mman.h>

#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"
#include "interpose/patch/patch.h"
#include "interpose/shared/counter_attr.h"
#include "interpose/timing/hooks.h"

#define MAX_TRIES 4 /* a page changes under a reading only if the thread is switched out */

typedef const volatile struct perf_event_mmap_page counter_page;

static __thread struct {
	counter_page *instructions, *cycles;
	int32_t tid; /* a child of fork has these words, but not the pages */
} own;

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
	if (mine) {
		unmap(own.cycles);
		unmap(own.instructions);
	}
}

static long open_event(long leader)
{
	struct perf_event_attr attr = counter_attr(leader < 0);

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
	long leader = open_event(-1);

	own.cycles = leader < 0 ? NULL : map_and_close(open_event(leader));
	own.instructions = map_and_close(leader);
	own.tid = local.tid;
	if (own.cycles && own.instructions)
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
	set_specific = real_from("libc.so.6", "pthread_setspecific");
	at_fork(NULL, NULL, in_child, NULL);
	counters_open();
}

static bool read_page(counter_page *page, int64_t *count, uint32_t *missed)
{
	for (int i = 0; i < MAX_TRIES; i++) {
		uint32_t version = page->lock, index = page->index;
		unsigned unused_bits = (64U - page->pmc_width) % 64;

		if (!page->cap_user_rdpmc || (int32_t)index <= 0)
			return false;
		*count = page->offset +
			 ((int64_t)(arch_read_counter(index - 1) << unused_bits) >> unused_bits);
		*missed = (uint32_t)(page->time_enabled - page->time_running);
		if (page->lock == version)
			return true;
	}
	return false;
}

bool counters_read(struct arena_counts *counts, uint32_t *missed)
{
	return own.tid && own.tid == local.tid && read_page(own.cycles, &counts->cycles, missed) &&
	       read_page(own.instructions, &counts->instructions, missed);
}
