/*
 * A wait that an adapter told of is one period, however the runtime waits within it. This takes out
 * what the shim, the kernel and the samples saw of that.
 */
#include "lib/analysis/waits/model.h"
#include "lib/profile/operations.h"

/* Time in which a thread waited so: throughout, or if it is a sum, now and then. */
struct spell {
	double start, end;
	const struct period *period; /* the first; only until its lane's periods move */
	const struct site *site;
};

typedef VEC(struct spell) spell_list;

struct waiter {
	spell_list singles, sums; /* each in order, and apart */
	double until;             /* the end of the last */
	struct index *sites;      /* whose calls do nothing but wait */
};

struct settling {
	struct history *history;
	struct index *servants; /* the roots of the threads that end a driver's own waits */
};

/* A thread's sums each have one interval. */
void spells_add_sum(struct lane *lane, struct period period, const struct record_operation *sum)
{
	const struct run *run = lane->part->run;
	double late_ns = period.late_ns;

	period.summed = true;
	for (size_t i = count_upto(&run->timeline->intervals, .end_ns, sum->start_ns);
	     i < run->timeline->intervals.n &&
	     run->timeline->intervals.at[i].start_ns < sum->end_ns;
	     i++) {
		const struct interval *interval = &run->timeline->intervals.at[i];
		double share = overlap((double)sum->start_ns, (double)sum->end_ns,
				       fmax((double)interval->start_ns, (double)run->from_ns),
				       fmin((double)interval->end_ns, (double)run->to_ns)) /
			       (double)(sum->end_ns - sum->start_ns);

		period.start = track_time(lane->part, interval->start_ns);
		period.end = track_time(lane->part, interval->end_ns);
		period.count = share * (double)sum->count;
		period.ns = share * (double)sum->total_ns;
		period.late_ns = share * late_ns;
		if (share > 0)
			*vec_add(&lane->sums) = period;
	}
}

static int by_window_and_call(const void *left, const void *right)
{
	const struct period *a = left, *b = right;

	return period_order(a, b) ?: COMPARE(a->site->index, b->site->index)
		       ?: COMPARE(a->kind, b->kind) ?: COMPARE(!a->operation, !b->operation)
		       ?: COMPARE(a->waker ? a->waker->thread->index : SIZE_MAX,
				  b->waker ? b->waker->thread->index : SIZE_MAX)
		       ?: COMPARE(a->stack ? a->stack->index : SIZE_MAX,
				  b->stack ? b->stack->index : SIZE_MAX);
}

static void join_sums(period_list *sums)
{
	size_t kept = 0;

	vec_sort(sums, by_window_and_call);
	vec_each(sum, sums) {
		struct period *last = kept ? &sums->at[kept - 1] : NULL;

		if (last && sum->operation && !by_window_and_call(last, sum)) {
			last->count += sum->count;
			last->ns += sum->ns;
			last->late_ns += sum->late_ns;
			if (sum->operation->sum.end_ns > last->operation->sum.end_ns)
				last->operation = sum->operation;
		} else {
			sums->at[kept++] = *sum;
		}
	}
	sums->n = kept;
}

static void list_spells(struct waiter *waiter, const struct track *part, spell_list *spells,
			const period_list *periods)
{
	vec_each(period, periods) {
		struct spell *last = spells->n ? &spells->at[spells->n - 1] : NULL;

		if (!period->operation)
			continue;
		waiter->until =
			fmax(waiter->until, track_time(part, period->operation->sum.end_ns));
		if (last && period->start < last->end)
			last->end = fmax(last->end, period->end);
		else
			*vec_add(spells) =
				(struct spell){ period->start, period->end, period, period->site };
		/* OpenMP's calls run the program's code too. */
		if (period->kind == WAIT_DEVICE || period->kind == WAIT_MESSAGE)
			*index_pair_slot(&waiter->sites, period->site, NULL) = waiter;
	}
}

static bool only_waits_at(const struct waiter *waiter, const struct site *site)
{
	const void *key[] = { site, NULL };

	return site->edge && index_find(waiter->sites, key, sizeof(key));
}

static const struct spell *spell_over(const spell_list *spells, double from, double to)
{
	size_t begun = count_upto(spells, .start, to);

	return begun && spells->at[begun - 1].end > from ? &spells->at[begun - 1] : NULL;
}

static const struct spell *single_around(const struct waiter *waiter, const struct period *period)
{
	double middle = (period->start + period->end) / 2;

	return period->summed ? NULL : spell_over(&waiter->singles, middle, middle);
}

/* The sites at which the runtime itself waits, and the threads that a driver waits for. */
static void learn_inner(struct settling *s, const struct waiter *waiter, const period_list *periods)
{
	vec_each(period, periods) {
		const struct spell *around = single_around(waiter, period);
		const struct site *root = period->waker ? period->waker->root : NULL;

		if (!around || period->operation)
			continue;
		s->history->inner[period->site->index].outer = around->site;
		if (around->period->kind == WAIT_DEVICE && root && !root->callee->executable &&
		    period->kind != WAIT_LOCK)
			*index_pair_slot(&s->servants, root->callee, NULL) = s;
	}
}

static bool yields_in_openmp(const struct site *site)
{
	return site->role == ROLE_SPIN && site->edge && component_is_openmp(site->edge->caller);
}

/* Where either is a sum, only the site tells. */
static bool is_inner(const struct settling *s, const struct waiter *waiter,
		     const struct period *period)
{
	const struct spell *around = spell_over(&waiter->singles, period->start, period->end);
	const struct spell *among = spell_over(&waiter->sums, period->start, period->end);

	if (period->operation)
		return false;
	if (period->kind == WAIT_PREEMPTED)
		return (around || among) &&
		       (only_waits_at(waiter, period->site) || yields_in_openmp(period->site));
	/* It lost the CPU while it polled: in such a call, or in one that the library made. */
	if (period->kind == WAIT_MESSAGE)
		return (around || among) && (only_waits_at(waiter, period->site) ||
					     !strstr(site_symbol(period->site), "MPI_"));
	return single_around(waiter, period) || (s->history->inner[period->site->index].outer &&
						 ((period->summed && around) || among));
}

static void drop_inner(const struct settling *s, const struct waiter *waiter, period_list *periods)
{
	size_t kept = 0;

	vec_each(period, periods)
		if (!is_inner(s, waiter, period))
			periods->at[kept++] = *period;
		else if (period->kind != WAIT_PREEMPTED && period->kind != WAIT_MESSAGE)
			s->history->inner[period->site->index].ns += period->ns;
	periods->n = kept;
}

static bool is_no_work(const struct settling *s, const struct waiter *waiter,
		       const struct site *site)
{
	return only_waits_at(waiter, site) || yields_in_openmp(site) ||
	       (site->edge && s->history->inner[site->index].outer &&
		!component_is_openmp(site->callee));
}

static bool spins_in_sum(const struct settling *s, const struct waiter *waiter,
			 const struct tick *tick)
{
	const struct site *site = tick->site;

	if (!site || !spell_over(&waiter->sums, tick->time, tick->time))
		return false;
	return is_no_work(s, waiter, site) ||
	       (tick->lane->has_peers && tick->time < waiter->until &&
		role_at(site, tick->stack) == ROLE_SPIN &&
		role_spin_kind(site, tick->stack) != WAIT_LOCK);
}

/* Samples of spinning in a summed wait are no work. Those in a single one become a part of it. */
static void drop_spinning(const struct settling *s, const struct waiter *waiter, struct lane *lane)
{
	size_t kept = 0;

	vec_each(tick, &lane->ticks)
		if (!spins_in_sum(s, waiter, tick) ||
		    spell_over(&waiter->singles, tick->time, tick->time))
			lane->ticks.at[kept++] = *tick;
	lane->ticks.n = kept;
}

/* A thread that spins and works at one site lost the CPU during both, as its samples there say. */
static void share_preemption(const struct settling *s, const struct waiter *waiter,
			     const struct lane *lane, struct period *sum)
{
	double all = 0, working = 0;

	for (size_t i = count_upto(&lane->ticks, .time, sum->start);
	     i < lane->ticks.n && lane->ticks.at[i].time <= sum->end; i++) {
		const struct tick *tick = &lane->ticks.at[i];

		all += tick->site == sum->site;
		working += tick->site == sum->site && !spins_in_sum(s, waiter, tick) &&
			   !spell_over(&waiter->singles, tick->time, tick->time);
	}
	if (all > 0) {
		sum->ns *= working / all;
		sum->count *= working / all;
	}
}

/* Ticks that are made up go by the time at each site. */
static void drop_stays(const struct settling *s, const struct waiter *waiter, struct lane *lane)
{
	for (size_t i = 0; i < lane->stays.n + lane->interval_stays.n; i++) {
		struct stay *stay = i < lane->stays.n ? lane->stays.at[i]
						      : &lane->interval_stays.at[i - lane->stays.n];

		if (is_no_work(s, waiter, stay->site))
			stay->self_ns = 0;
	}
}

void spells_settle(struct history *history, const struct track *part)
{
	CLEANUP(freep) struct waiter *waiters = mem_zeroed(part->lanes.n + 1, sizeof(*waiters));
	struct settling s = { .history = history };

	profile_each(lane, &part->lanes) {
		struct waiter *waiter = &waiters[lane->index];

		vec_sort(&lane->periods, period_order);
		join_sums(&lane->sums);
		list_spells(waiter, part, &waiter->singles, &lane->periods);
		list_spells(waiter, part, &waiter->sums, &lane->sums);
		learn_inner(&s, waiter, &lane->periods);
		learn_inner(&s, waiter, &lane->off_cpu);
	}
	profile_each(lane, &part->lanes) {
		struct waiter *waiter = &waiters[lane->index];
		const void *key[] = { lane->root ? lane->root->callee : NULL, NULL };

		if (!waiter->singles.n && !waiter->sums.n) {
			lane->serves_device = index_find(s.servants, key, sizeof(key));
			continue;
		}
		drop_inner(&s, waiter, &lane->periods);
		drop_inner(&s, waiter, &lane->off_cpu);
		drop_inner(&s, waiter, &lane->sums);
		vec_each(sum, &lane->sums)
			if (lane->has_peers && sum->kind == WAIT_PREEMPTED)
				share_preemption(&s, waiter, lane, sum);
		drop_spinning(&s, waiter, lane);
		drop_stays(&s, waiter, lane);
		vec_free(&waiter->singles);
		vec_free(&waiter->sums);
		index_free(&waiter->sites, NULL);
	}
	index_free(&s.servants, NULL);
}
