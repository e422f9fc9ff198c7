#include "lib/analysis/diff/counts.h"

#include <fnmatch.h>

#include "lib/analysis/diff/rows.h"
#include "lib/base/util.h"

#define CLOCK_READERS                                                                              \
	"@(clock_gettime|gettimeofday|time|clock|times|*steady_clock3now*|*system_clock3now*|omp_" \
	"get_wtime|MPI_Wtime)"
#define TIMER_SETTERS \
	"@(alarm|setitimer|timer_settime|timerfd_settime|sleep|usleep|nanosleep|clock_nanosleep)"

struct range {
	double least, most;
};

static struct range range_of(const ledger_list *ledgers, const char *key)
{
	struct range range = { INFINITY, 0 };

	profile_each(ledger, ledgers) {
		const struct entry *entry = ledger_find(ledger, key);
		double calls = entry ? entry->of[MEASURE_CALLS] : 0;

		range = (struct range){ fmin(range.least, calls), fmax(range.most, calls) };
	}
	return range;
}

static int larger_change(const void *first, const void *second)
{
	const struct count_change *a = first, *b = second;

	return COMPARE(fabs(shift_growth(b->calls)), fabs(shift_growth(a->calls)))
		       ?: strcmp(a->entry->key, b->entry->key);
}

static int costlier_change(const void *first, const void *second)
{
	const struct count_change *a = first, *b = second;

	return COMPARE(fabs(shift_growth(b->total_ns)), fabs(shift_growth(a->total_ns)))
		       ?: larger_change(a, b);
}

void counts_compare(const ledger_list *before, const ledger_list *after, count_list *out)
{
	const struct sides sides = { .of = { before, after } };

	/* A call that every run of a side makes more of is in that side's first. */
	for (int side = BEFORE; side < SIDES; side++) {
		profile_each(entry, &sides.of[side]->at[0]->entries) {
			if (entry->of[MEASURE_CALLS] > 0 &&
			    range_of(sides.of[side], entry->key).least >
				    range_of(sides.of[!side], entry->key).most)
				*vec_add(out) = (struct count_change){
					entry, sides_entry(&sides, entry, MEASURE_CALLS),
					sides_entry(&sides, entry, MEASURE_TOTAL)
				};
		}
	}
	/* What a server does once is shared among its requests, and there looks like a change. */
	vec_sort(out, after->at[0]->units == 1 ? larger_change : costlier_change);
}

static bool calls_one_of(const struct entry *entry, const char *patterns)
{
	return entry->function && !fnmatch(patterns, entry->function, FNM_EXTMATCH);
}

/* Such a loop reads the clock at each turn; or a timer ends it, and its work is in one call. */
const struct count_change *counts_of_timed_work(const count_list *counts, const ledger_list *after,
						double min_effect)
{
	const struct ledger *run = after->at[0];
	const struct count_change *reader = NULL;
	bool knows_time = false;

	profile_each(entry, &run->entries)
		knows_time |=
			calls_one_of(entry, CLOCK_READERS) || calls_one_of(entry, TIMER_SETTERS);
	vec_each(count, counts) {
		double change = fabs(log(shift_ratio(count->calls)));

		if (!knows_time || !isfinite(change) || change < log1p(min_effect))
			continue;
		if (2 * count->total_ns.after > ledger_sum(run, MEASURE_CPU) &&
		    !count->entry->wait_kind)
			return count;
		if (!reader && calls_one_of(count->entry, CLOCK_READERS))
			reader = count;
	}
	return reader;
}
