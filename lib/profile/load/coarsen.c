/*
 * Keeps the timelines of a long recording within memory. As the limits below are passed, the
 * shorter half of the single waits is summed; samples that differ only in their time are summed
 * within each interval; and intervals are joined, to twice their length each time. No sum changes.
 */
#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/formats/recording/limits.h"
#include "lib/profile/load/loader.h"

/* The analyses need about three times these again. */
#define TIMELINE_BYTES_MAX ((size_t)128 << 20)
#define SINGLE_WAITS_MAX (1 << 17)

#define INDEX_OF(member) ((member) ? (member)->index + 1 : 0)
#define BY_INDEX(a, b, field) COMPARE(INDEX_OF((a)->field), INDEX_OF((b)->field))

/* Sorts a list, and leaves one of each run of equal items, with the others added to it. */
#define SUM_ALIKE(list, order, add)                                         \
	do {                                                                \
		size_t kept_ = 0;                                           \
		vec_sort(list, order);                                      \
		vec_each(item_, list) {                                     \
			if (kept_ && !order(&(list)->at[kept_ - 1], item_)) \
				add(&(list)->at[kept_ - 1], item_);         \
			else                                                \
				(list)->at[kept_++] = *item_;               \
		}                                                           \
		(list)->n = kept_;                                          \
	} while (0)

static int usage_order(const void *first, const void *second)
{
	const struct usage *a = first, *b = second;

	return BY_INDEX(a, b, thread) ?: BY_INDEX(a, b, site);
}

static void add_usage(struct usage *into, const struct usage *from)
{
	figures_add(&into->sum, &from->sum, 1);
}

static int sample_order(const void *first, const void *second)
{
	const struct sample *a = first, *b = second;

	return BY_INDEX(a, b, thread) ?: BY_INDEX(a, b, site) ?: BY_INDEX(a, b, stack) ?: strcmp(a->event->name, b->event->name) ?: COMPARE(a->counter, b->counter);
}

/* The sum has the time of any one of its samples, each as likely as another. */
static void add_sample(struct sample *into, const struct sample *from)
{
	double draw = fmod(M_SQRT2 * (double)(from->time_ns % NS_PER_S), 1);

	counter_add(&into->periods, &from->periods);
	if (draw * into->periods.samples < from->periods.samples)
		into->time_ns = from->time_ns;
	into->cpu = CPU_UNKNOWN;
}

static int earlier_sample(const void *first, const void *second)
{
	const struct sample *a = first, *b = second;

	return COMPARE(a->time_ns, b->time_ns) ?: sample_order(a, b);
}

static int by_name(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

/* Single waits come first, by their start. */
static int wait_order(const void *first, const void *second)
{
	const struct wait *a = first, *b = second;

	if (a->count == 0 || b->count == 0)
		return COMPARE(a->count > 0, b->count > 0) ?: COMPARE(a->start_ns, b->start_ns) ?: BY_INDEX(a, b, thread) ?: COMPARE(a->called, b->called) ?: BY_INDEX(a, b, site);
	return BY_INDEX(a, b, thread) ?: BY_INDEX(a, b, site) ?: COMPARE(a->called, b->called) ?: COMPARE(a->object, b->object)
		?: BY_INDEX(a, b, waker.thread) ?: BY_INDEX(a, b, waker.site) ?: BY_INDEX(a, b, holder_site) ?: BY_INDEX(a, b, stack)
		?: COMPARE(a->kind, b->kind) ?: by_name(a->name, b->name);
}

static void add_wait(struct wait *into, const struct wait *from)
{
	into->count += from->count;
	into->duration_ns = add_saturating(into->duration_ns, from->duration_ns);
	into->hold_ns = MAX(into->hold_ns, from->hold_ns);
}

/* A call that blocked becomes two sums, as the recorder has them. Usages hold the preemptions. */
static void sum_short_waits(struct interval *interval, int64_t shortest_ns)
{
	size_t kept = 0;

	for (size_t i = 0, count = interval->waits.n; i < count; i++) {
		struct wait wait = interval->waits.at[i];
		int64_t off_ns = wait.called ? wait.off_ns : 0;

		if (wait.count > 0 || wait.duration_ns >= shortest_ns)
			continue;
		wait.count = 1;
		wait.start_ns = wait.wake_ns = wait.off_start_ns = wait.off_ns = 0;
		interval->waits.at[i] = wait;
		wait.called = false;
		wait.duration_ns = off_ns;
		wait.stack = NULL;
		if (off_ns)
			*vec_add(&interval->waits) = wait;
	}
	vec_each(wait, &interval->waits)
		if (wait->count == 0 || wait->kind != WAIT_PREEMPTED)
			interval->waits.at[kept++] = *wait;
	interval->waits.n = kept;
}

static bool samples_are_in_order(const struct interval *interval)
{
	for (size_t i = 1; i < interval->samples.n; i++)
		if (interval->samples.at[i].time_ns < interval->samples.at[i - 1].time_ns)
			return false;
	return true;
}

#define SHRINK(list)                                                                     \
	((list)->n ? (void)((list)->at = mem_resize((list)->at, (list)->cap = (list)->n, \
						    sizeof(*(list)->at)))                \
		   : (void)0,                                                            \
	 (list)->cap * sizeof(*(list)->at))

static void measure(struct coarseness *c, struct interval *interval)
{
	vec_each(wait, &interval->waits)
		c->singles += wait->count == 0;
	c->bytes += sizeof(*interval) + SHRINK(&interval->samples) + SHRINK(&interval->usages) +
		    SHRINK(&interval->waits) + SHRINK(&interval->held);
}

static void tidy(struct coarseness *c, struct interval *interval)
{
	SUM_ALIKE(&interval->usages, usage_order, add_usage);
	if (c->grain_ns)
		SUM_ALIKE(&interval->samples, sample_order, add_sample);
	if (!samples_are_in_order(interval))
		vec_sort(&interval->samples, earlier_sample);
	if (c->shortest_ns)
		sum_short_waits(interval, c->shortest_ns);
	if (c->shortest_ns || c->grain_ns)
		SUM_ALIKE(&interval->waits, wait_order, add_wait);
	measure(c, interval);
}

bool coarsen_joins(const struct loader *loader, const struct interval *last,
		   const struct interval *next)
{
	return (double)last->end_ns - (double)last->start_ns < loader->coarseness.grain_ns &&
	       !last->folded && !next->folded && (last->paused_ns > 0) == (next->paused_ns > 0);
}

#define MOVE_ALL(into, from)                     \
	do {                                     \
		vec_each(item_, from)            \
			*vec_add(into) = *item_; \
		vec_free(from);                  \
	} while (0)

static void join_intervals(const struct loader *loader, struct timeline *timeline)
{
	size_t kept = 0;

	vec_each(next, &timeline->intervals) {
		struct interval *last = kept ? &timeline->intervals.at[kept - 1] : NULL;

		if (!last || !coarsen_joins(loader, last, next)) {
			timeline->intervals.at[kept++] = *next;
			continue;
		}
		last->end_ns = next->end_ns;
		last->paused_ns += next->paused_ns;
		last->joules += next->joules;
		MOVE_ALL(&last->samples, &next->samples);
		MOVE_ALL(&last->usages, &next->usages);
		MOVE_ALL(&last->waits, &next->waits);
		MOVE_ALL(&last->held, &next->held);
	}
	timeline->intervals.n = kept;
}

static void tidy_all(struct loader *loader)
{
	struct coarseness *c = &loader->coarseness;

	c->bytes = c->singles = 0;
	profile_each(run, &loader->profile->runs) {
		join_intervals(loader, run->timeline);
		vec_each(interval, &run->timeline->intervals)
			tidy(c, interval);
	}
}

static int shorter(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static int64_t median_wait(const struct profile *profile)
{
	VEC(int64_t) durations = { 0 };

	profile_each(run, &profile->runs)
		vec_each(interval, &run->timeline->intervals)
			vec_each(wait, &interval->waits)
				if (wait->count == 0)
					*vec_add(&durations) = wait->duration_ns;
	vec_sort(&durations, shorter);

	int64_t median_ns = durations.n ? durations.at[durations.n / 2] : 0;

	vec_free(&durations);
	return median_ns;
}

void coarsen_close(struct loader *loader, struct interval *interval)
{
	struct coarseness *c = &loader->coarseness;
	size_t limit = loader->options->timeline_bytes ?: TIMELINE_BYTES_MAX;

	tidy(c, interval);
	if (c->singles > SINGLE_WAITS_MAX) {
		c->shortest_ns = add_saturating(median_wait(loader->profile), 1);
		tidy_all(loader);
	}
	/* What is all different cannot shrink, so the next try waits until there is half as much
	 * more. */
	if (c->bytes > MAX(limit, c->least_bytes + c->least_bytes / 2)) {
		c->grain_ns = c->grain_ns > 0 ? fmax(2 * c->grain_ns, 1.5 * INTERVAL_NS) : 1;
		tidy_all(loader);
		c->least_bytes = c->bytes;
	}
}

static void cut_start(int64_t *start_ns, int64_t *length_ns, int64_t time_ns)
{
	if (*start_ns >= time_ns)
		return;
	*length_ns = (int64_t)fmax(0, (double)*length_ns - ((double)time_ns - (double)*start_ns));
	*start_ns = time_ns;
}

static void cut_waits(struct interval *interval, int64_t time_ns)
{
	vec_each(wait, &interval->waits) {
		if (wait->count > 0)
			continue;
		cut_start(&wait->start_ns, &wait->duration_ns, time_ns);
		cut_start(&wait->off_start_ns, &wait->off_ns, time_ns);
	}
}

void coarsen_drop_before(struct loader *loader, int64_t time_ns)
{
	struct coarseness *c = &loader->coarseness;
	struct timeline *timeline = loader->run->timeline;
	const struct interval *last = loader_interval(loader);
	size_t kept = 0;

	c->bytes = c->singles = 0;
	vec_each(interval, &timeline->intervals) {
		if (interval != last && interval->end_ns <= time_ns) {
			interval_release(interval);
			continue;
		}
		measure(c, interval);
		timeline->intervals.at[kept++] = *interval;
		cut_waits(interval, timeline->intervals.at->start_ns);
	}
	timeline->intervals.n = kept;
}
