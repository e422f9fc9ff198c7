/* What a runtime did to bring a cause about. Every analysis that gives findings asks here. */
#pragma once

#include "lib/analysis/reasons/conduct.h"

/* What stands for all of a runtime's collector, or of its compiler, where a function is named. */
#define FUNCTION_COLLECTOR "[gc]"
#define FUNCTION_COMPILER "[compiler]"

enum reason {
	REASON_NONE,
	REASON_GIL,
	REASON_GC,
	REASON_SPINNING,
	REASON_DEVICE_SYNC,
	REASON_DEVICE_STARVED,
	REASON_DEVICE_COPIES,
	REASON_SMALL_KERNELS,
	REASON_LATE_SENDER,
	REASON_LATE_RECEIVER,
	REASON_SMALL_TASKS,
	/* Why methods ran in a lower tier. */
	REASON_CODE_CACHE_FULL,
	REASON_DEOPTIMIZED,
	REASON_WARM_UP,      /* the JIT had yet to compile them, or was doing so */
	REASON_NOT_COMPILED, /* and it was not about to */
};

/* "code-cache-full"; NULL for none. */
const char *reason_name(enum reason reason);

/* For time in a role. A collector or a compiler that is only waiting for work is no reason. */
enum reason reason_of_role(enum role role, bool blocked);

/* Whether lower tiers account for most of what the slower side's methods took longer, and why. */
enum reason reason_of_tiers(const struct conduct *faster, const struct conduct *slower);

/* Likewise why they hold more of its methods' time, where the work of the two is unknown. */
enum reason reason_of_tier_shares(const struct conduct *faster, const struct conduct *slower);

static inline bool reason_is_lateness(enum reason reason)
{
	return reason == REASON_LATE_SENDER || reason == REASON_LATE_RECEIVER;
}

/* Its finding is still about one call, and not about a whole runtime. */
static inline bool reason_is_of_a_call(enum reason reason)
{
	return reason == REASON_SPINNING || reason == REASON_DEVICE_SYNC ||
	       reason_is_lateness(reason) || reason == REASON_SMALL_TASKS;
}

static inline bool reason_is_of_tiers(enum reason reason)
{
	return reason >= REASON_CODE_CACHE_FULL;
}
