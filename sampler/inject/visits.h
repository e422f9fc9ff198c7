/* Joining one process: borrowing its threads, one at a time, until the shim has started there. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "lib/base/error.h"

struct sharing;

struct visits_outcome {
	int code; /* 0 or -errno */
	struct error refusal;
	unsigned visits;
	int64_t longest_ns; /* that a thread was kept from its work at a time */
};

/*
 * It traces, and changes the caller's signals. It gives up once `recorder` is not its parent, and
 * with -EAGAIN if it finds no safe point for `patience_ns`.
 */
struct visits_outcome visits_join(pid_t pid, const struct sharing *sharing, pid_t recorder,
				  int64_t patience_ns);
