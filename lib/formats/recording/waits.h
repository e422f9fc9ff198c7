/* Reads format 1's record of a time off the CPU. */
#pragma once

#include "lib/formats/recording/records.h"

/* What a blocked thread was doing, by its call or by a look at /proc. */
enum blocked_in {
	BLOCKED_UNSEEN,
	BLOCKED_FUTEX,
	BLOCKED_DESCRIPTOR,
	BLOCKED_POLL,
	BLOCKED_SLEEP,
	BLOCKED_CHILD,
	BLOCKED_FAULT,
	BLOCKED_OTHER,
};

static inline struct record_wait wait_of_stretch(const struct record_stretch *stretch)
{
	static const enum wait_kind kinds[BLOCKED_OTHER] = {
		[BLOCKED_FUTEX] = WAIT_FUTEX, [BLOCKED_DESCRIPTOR] = WAIT_IO,
		[BLOCKED_POLL] = WAIT_IO,     [BLOCKED_SLEEP] = WAIT_SLEEP,
		[BLOCKED_CHILD] = WAIT_JOIN,  [BLOCKED_FAULT] = WAIT_FAULT,
	};
	uint64_t seen = stretch->peek.blocked_in;
	struct record_wait wait = {
		.thread = stretch->thread,
		.site = stretch->site,
		.start_ns = stretch->start_ns,
		.duration_ns = stretch->duration_ns,
		.object = seen == BLOCKED_FUTEX ? stretch->peek.object : 0,
		.uncalled = true,
		.name = stretch->peek.name,
		.kind = stretch->preempted     ? WAIT_PREEMPTED
			: seen < BLOCKED_OTHER ? kinds[seen]
					       : WAIT_NONE,
		.uninterruptible = stretch->uninterruptible,
	};

	wait_set_waker(&wait, stretch->waker, stretch->wake_ns);
	return wait;
}
