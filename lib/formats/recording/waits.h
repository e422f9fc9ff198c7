/* A time off the CPU, as a record_wait has it. */
#pragma once

#include "lib/formats/recording/records.h"

static inline struct record_wait wait_of_stretch(const struct record_stretch *stretch)
{
	static const enum wait_kind kinds[BLOCKED_OTHER] = {
		[BLOCKED_FUTEX] = WAIT_FUTEX, [BLOCKED_DESCRIPTOR] = WAIT_IO,
		[BLOCKED_POLL] = WAIT_IO,     [BLOCKED_SLEEP] = WAIT_SLEEP,
		[BLOCKED_CHILD] = WAIT_JOIN,  [BLOCKED_FAULT] = WAIT_FAULT,
	};
	bool by_a_thread = stretch->waker.source == WAKE_THREAD;
	uint64_t seen = stretch->peek.blocked_in;

	return (struct record_wait){
		.thread = stretch->thread,
		.site = stretch->site,
		.start_ns = stretch->start_ns,
		.duration_ns = stretch->duration_ns,
		.object = seen == BLOCKED_FUTEX ? stretch->peek.object : 0,
		.waker_thread = by_a_thread ? stretch->waker.thread : 0,
		.waker_site = by_a_thread ? stretch->waker.site : 0,
		.wake_ns = stretch->wake_ns,
		.uncalled = true,
		.stack = stretch->stack,
		.name = stretch->peek.name,
		.kind = stretch->preempted     ? WAIT_PREEMPTED
			: seen < BLOCKED_OTHER ? kinds[seen]
					       : WAIT_NONE,
		.waker_source = stretch->waker.source,
		.outsider = stretch->waker.outsider,
		.uninterruptible = stretch->uninterruptible,
	};
}
