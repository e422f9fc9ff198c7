/* Sums a history's spans into groups, and finds who is to blame for each. */
#include "lib/analysis/waits/model.h"

#define TICKS_ASKED 32 /* of a waker, for each wait */
#define SPANS_ASKED 8

/* A group, with what is needed only to make it. */
struct ballot {
	struct wait_group group; /* first: freed through it */
	struct votes sites, culprits, activities, behind;
	const struct lane *last_lane;
	double total_ns, woken_ns, guessed_ns, handoff_ns, exclusive_ns; /* over all runs */
	double uneven_ns, chained_ns;
};

struct tallying {
	const struct history *history;
	struct waits *waits;
	struct index *ballots, *names;
	struct graph graph;
};

double span_effect(const struct span *span)
{
	return fmax(span->wall_ns, span->uneven_ns);
}

const struct site *span_culprit(const struct span *span)
{
	const struct site *site =
		span->exclusive && span->holder_site ? span->holder_site : span->waker_site;

	return site && site->edge ? site : NULL;
}

struct blame blame_of_site(const struct site *site)
{
	return (struct blame){ site->edge->caller, site->function ? site->function->name : NULL };
}

/* Each run has its own copy of a name. */
static const char *same_name(struct tallying *tallying, const char *name)
{
	void **slot = index_slot(&tallying->names, name, strlen(name) + 1);

	return *slot = *slot ?: (void *)name;
}

static struct ballot *ballot_of(struct tallying *tallying, const struct span *span)
{
	const struct site *site = span->site;
	const char *name = span->name ? same_name(tallying, span->name) : NULL;
	bool placed = span->class != CLASS_PREEMPTED;
	const uintptr_t key[] = { site->edge ? (uintptr_t)site->edge : (uintptr_t)site->callee,
				  placed ? (uintptr_t)site->function : 0, span->class,
				  (uintptr_t)name };
	void **slot = index_slot(&tallying->ballots, key, sizeof(key));

	if (!*slot) {
		struct ballot *ballot = *slot = NEW(struct ballot);

		ballot->group.class = span->class;
		ballot->group.object = name;
		*vec_add(&tallying->waits->groups) = &ballot->group;
	}
	return *slot;
}

static void ask_ticks(struct ballot *ballot, const struct lane *waker, double from, double to,
		      double share)
{
	size_t first = count_upto(&waker->ticks, .time, from);
	size_t end = count_upto(&waker->ticks, .time, to);
	size_t stride = end > first ? (end - first) / TICKS_ASKED + 1 : 1;

	for (size_t i = first; i < end; i += stride)
		votes_add(&ballot->activities, waker->ticks.at[i].activity, NULL,
			  share * waker->ticks.at[i].ns * (double)stride);
}

static void ask_spans(struct tallying *tallying, struct ballot *ballot, const struct span *span)
{
	const span_list *spans = &span->waker->spans;
	size_t first = count_upto(spans, .end, span->start);
	size_t end = count_upto(spans, .start, span->wake);
	size_t stride = end > first ? (end - first) / SPANS_ASKED + 1 : 1;

	for (size_t i = first; i < end; i += stride) {
		struct ballot *behind = ballot_of(tallying, &spans->at[i]);

		if (behind != ballot)
			votes_add(&ballot->behind, behind, NULL,
				  (double)stride * overlap(spans->at[i].start, spans->at[i].end,
							   span->start, span->wake));
	}
}

static void ask_waker(struct tallying *tallying, struct ballot *ballot, const struct span *span)
{
	const struct site *culprit = span_culprit(span);

	if (culprit)
		votes_add(&ballot->culprits, culprit->edge->caller,
			  culprit->function ? culprit->function->name : NULL, span->ns);
	if (!span->waker)
		return;
	ballot->woken_ns += span->ns;
	ballot->guessed_ns += span->guessed ? span->ns : 0;
	if (span->summed) {
		ask_ticks(ballot, span->waker, span->start, span->end,
			  span->ns / fmax(span->end - span->start, 1));
	} else {
		ask_ticks(ballot, span->waker, span->start, span->wake, 1);
		ask_spans(tallying, ballot, span);
	}
}

static double longest_of(const struct history *history, const struct lane *lane,
			 const struct span *span)
{
	if (span->class == CLASS_PREEMPTED)
		return history_stay(history, lane, span->site)->longest_preemption_ns;
	return span->summed ? span->ns / fmax(span->count, 1) : span->ns;
}

static void add_span(struct tallying *tallying, const struct lane *lane, const struct span *span)
{
	struct ballot *ballot = ballot_of(tallying, span);
	struct wait_group *group = &ballot->group;
	struct site_waits *site = &tallying->waits->sites[span->site->index];
	double runs = tallying->history->runs, effect_ns = span_effect(span) / runs;

	group->count += span->count / runs;
	group->blocked_ns += span->ns / runs;
	group->spinning_ns += span->spinning_ns / runs;
	group->max_ns = fmax(group->max_ns, longest_of(tallying->history, lane, span));
	group->in_progress |= span->open;
	group->threads += ballot->last_lane != lane;
	ballot->last_lane = lane;
	ballot->exclusive_ns += span->exclusive ? span->ns : 0;
	ballot->handoff_ns += span->watches || span_is_handoff(span) ? span->ns : 0;
	ballot->chained_ns += span->wall_ns / runs;
	ballot->uneven_ns += span->uneven_ns / runs;
	votes_add(&ballot->sites, span->site, NULL, span->ns);
	if (span->class == CLASS_PREEMPTED) {
		site->preempted_wall_ns += effect_ns;
		return;
	}
	site->blocked_wall_ns += effect_ns;
	group->wall_ns += effect_ns;
	if (!site->group || site->group->wall_ns < group->wall_ns)
		site->group = group;
	tallying->waits->folded_ns += span->summed ? span->ns / runs : 0;
	ask_waker(tallying, ballot, span);
	graph_add(&tallying->graph, lane, span, group);
}

static enum cause cause_of(const struct ballot *ballot)
{
	switch (ballot->group.class) {
	case CLASS_FILE:
	case CLASS_SOCKET:
	case CLASS_PIPE:
	case CLASS_IO:
		return CAUSE_IO_WAIT;
	case CLASS_SLEEP:
		return CAUSE_SLEEP;
	case CLASS_FAULT:
		return CAUSE_PAGE_FAULTS;
	case CLASS_PREEMPTED:
		return CAUSE_CPU_CONTENTION;
	case CLASS_UNKNOWN: /* what no thread is seen to end is most often a device's doing */
		return 2 * ballot->woken_ns > ballot->total_ns ? CAUSE_LOCK_WAIT : CAUSE_IO_WAIT;
	default:
		return 2 * ballot->uneven_ns > ballot->group.wall_ns ? CAUSE_IMBALANCE
								     : CAUSE_LOCK_WAIT;
	}
}

/* A call from a runtime, or from a function that all threads share, points at no one. */
static bool is_telling(const struct ballot *ballot, struct blame blame)
{
	return blame.component && !component_is_runtime(blame.component) &&
	       ballot->group.class != CLASS_BARRIER;
}

static void decide(struct ballot *ballot, double runs)
{
	struct wait_group *group = &ballot->group;
	const struct ballot *behind = ballot->behind.best.first;
	const struct activity *work = ballot->activities.best.first;

	ballot->total_ns = group->blocked_ns * runs;
	group->site = ballot->sites.best.first;
	group->threads = (size_t)ceil((double)group->threads / runs);
	group->guessed = 2 * ballot->guessed_ns > ballot->woken_ns;
	group->handoff = 2 * ballot->handoff_ns > ballot->total_ns;
	group->exclusive = 2 * ballot->exclusive_ns > ballot->total_ns;
	group->meanwhile = work;
	if (behind && ballot->behind.best.weight > ballot->activities.total)
		group->behind = &behind->group;
	if (group->class == CLASS_PREEMPTED)
		group->wall_ns = ballot->chained_ns;
	group->cause = cause_of(ballot);
	group->blame = (struct blame){ ballot->culprits.best.first, ballot->culprits.best.second };
	if (work && (!is_telling(ballot, group->blame) ||
		     (!group->blame.function && work->component == group->blame.component)))
		group->blame = (struct blame){ work->component, work->function };
	votes_free(&ballot->sites);
	votes_free(&ballot->culprits);
	votes_free(&ballot->activities);
	votes_free(&ballot->behind);
}

/* Of waits that cost nothing, a contended lock is nearer to costing something than idleness is. */
static int dearer_group(const void *left, const void *right)
{
	const struct wait_group *a = *(struct wait_group *const *)left;
	const struct wait_group *b = *(struct wait_group *const *)right;

	if (a->wall_ns != b->wall_ns)
		return COMPARE(b->wall_ns, a->wall_ns);
	if (a->wall_ns > 0 && (a->behind == b) != (b->behind == a))
		return a->behind == b ? -1 : 1;
	if (a->exclusive != b->exclusive)
		return a->exclusive ? -1 : 1;
	return COMPARE(b->blocked_ns, a->blocked_ns);
}

struct waits *waits_analyse(const struct history *history)
{
	struct waits *waits = NEW(struct waits);
	struct tallying tallying = { history, waits, .graph.waits = waits };

	waits->sites = mem_zeroed(history->profile->sites.n + 1, sizeof(*waits->sites));
	each_lane(lane, history)
	{
		vec_each(span, &lane->spans)
			add_span(&tallying, lane, span);
		vec_each(sum, &lane->sums)
			add_span(&tallying, lane, sum);
		vec_each(tick, &lane->ticks)
			if (tick->critical && tick->site)
				waits->sites[tick->site->index].running_wall_ns +=
					tick->ns / history->runs;
	}
	profile_each(group, &waits->groups)
		decide((struct ballot *)group, history->runs);
	vec_sort(&waits->groups, dearer_group);
	for (size_t i = 0; i < waits->groups.n; i++)
		waits->groups.at[i]->index = i;
	graph_finish(&tallying.graph, history);
	index_free(&tallying.ballots, NULL);
	index_free(&tallying.names, NULL);
	return waits;
}

void waits_free(struct waits *waits)
{
	if (!waits)
		return;
	profile_each(group, &waits->groups)
		free(group);
	profile_each(object, &waits->objects)
		free(object);
	profile_each(link, &waits->links)
		free(link);
	vec_each(cycle, &waits->cycles)
		vec_free(&cycle->links);
	vec_free(&waits->groups);
	vec_free(&waits->objects);
	vec_free(&waits->links);
	vec_free(&waits->cycles);
	free(waits->sites);
	free(waits);
}
