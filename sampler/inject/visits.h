/* Joining one process: borrowing its threads, one at a time, until the shim has started there. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "lib/base/error.h"
#include "sampler/arena/sharing.h"

/* A time for which a thread was kept from its work. */
struct stop {
	int64_t held_ns;
	int64_t queued_ns; /* of that, waiting for a CPU */
};

struct visits_outcome {
	int code; /* 0 or -errno */
	struct error refusal;
	struct stop longest;
};

/*
 * It traces, and changes the caller's signals and namespace. It gives up once `recorder` is not its
 * parent, and with -EAGAIN if it finds no safe point for `patience_ns`.
 */
struct visits_outcome visits_join(pid_t pid, struct sharing sharing, pid_t recorder,
				  int64_t patience_ns);
