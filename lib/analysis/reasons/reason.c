#include "lib/analysis/reasons/reason.h"

/* A compiler that is catching up takes about as long as the slow code; an idle one next to none. */
#define CATCHING_UP_SHARE 0.1

const char *reason_name(enum reason reason)
{
	static const char *const names[] = {
		[REASON_GIL] = "gil",
		[REASON_GC] = "gc",
		[REASON_SPINNING] = "spinning",
		[REASON_DEVICE_SYNC] = "device-sync",
		[REASON_DEVICE_STARVED] = "device-starved",
		[REASON_DEVICE_COPIES] = "device-copies",
		[REASON_SMALL_KERNELS] = "small-kernels",
		[REASON_LATE_SENDER] = "late-sender",
		[REASON_LATE_RECEIVER] = "late-receiver",
		[REASON_SMALL_TASKS] = "small-tasks",
		[REASON_CODE_CACHE_FULL] = "code-cache-full",
		[REASON_DEOPTIMIZED] = "deoptimized",
		[REASON_WARM_UP] = "warm-up",
		[REASON_NOT_COMPILED] = "not-compiled",
	};

	return names[reason];
}

enum reason reason_of_role(enum role role, bool blocked)
{
	switch (role) {
	case ROLE_GIL:
		return REASON_GIL;
	case ROLE_PAUSE:
		return REASON_GC;
	case ROLE_COLLECTOR:
		return blocked ? REASON_NONE : REASON_GC;
	case ROLE_COMPILER:
		return blocked ? REASON_NONE : REASON_WARM_UP;
	case ROLE_SPIN:
		return blocked ? REASON_NONE : REASON_SPINNING;
	default:
		return REASON_NONE;
	}
}

/*
 * More work takes longer in every tier alike. What is left once the time below a tier is scaled as
 * that in it and above has grown, is what lower tiers cost.
 */
static double excess_below(const struct conduct *faster, const struct conduct *slower,
			   enum tier tier)
{
	double below[2] = { 0 }, rest[2] = { 0 };

	for (enum tier i = TIER_INTERPRETED; i < TIERS; i++) {
		(i < tier ? below : rest)[0] += faster->tier_ns[i];
		(i < tier ? below : rest)[1] += slower->tier_ns[i];
	}
	return rest[0] > 0 ? below[1] - below[0] * fmax(1, rest[1] / rest[0]) : 0;
}

static double excess_of(const struct conduct *faster, const struct conduct *slower)
{
	return fmax(excess_below(faster, slower, TIER_BASELINE),
		    excess_below(faster, slower, TIER_OPTIMIZED));
}

static enum reason reason_of_excess(const struct conduct *faster, const struct conduct *slower)
{
	double excess_ns = excess_of(faster, slower);

	if (slower->cache_full)
		return REASON_CODE_CACHE_FULL;
	if (2 * (slower->fallen_ns - faster->fallen_ns) > excess_ns)
		return REASON_DEOPTIMIZED;
	return slower->compiling_ns - faster->compiling_ns > CATCHING_UP_SHARE * excess_ns
		       ? REASON_WARM_UP
		       : REASON_NOT_COMPILED;
}

enum reason reason_of_tiers(const struct conduct *faster, const struct conduct *slower)
{
	double grown_ns = conduct_methods_ns(slower) - conduct_methods_ns(faster);

	return grown_ns > 0 && 2 * excess_of(faster, slower) > grown_ns
		       ? reason_of_excess(faster, slower)
		       : REASON_NONE;
}

enum reason reason_of_tier_shares(const struct conduct *faster, const struct conduct *slower)
{
	struct conduct alike = *faster;

	conduct_scale(&alike, conduct_methods_ns(slower) / conduct_methods_ns(faster));
	return excess_of(&alike, slower) > 0 ? reason_of_excess(&alike, slower) : REASON_NONE;
}
