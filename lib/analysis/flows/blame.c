/*
 * What a late rank was doing while another waited for it. Where it was itself waiting for a third,
 * or for one of its own OpenMP threads, that one is asked, and so on.
 */
#include <sys/param.h>

#include "lib/analysis/devices/devices.h"
#include "lib/analysis/flows/messages.h"
#include "lib/analysis/waits/model.h"

struct suspect {
	const struct activity *work;
	const struct site *wait;
	double ns;
	struct votes stacks;
};

struct inquiry {
	struct awaited *call;
	struct index *suspects;
	struct suspect *best;
	struct votes ranks; /* each by its place in blaming.ranks_seen */
	double asked_ns, found_ns, preempted_ns;
};

struct blaming {
	const struct history *history;
	const int64_t *ranks;
	struct index *ranks_seen;
	size_t budget; /* of steps down a chain, for one delay */
};

static void accuse(struct inquiry *q, const struct activity *work, const struct site *wait,
		   const struct stack *stack, double ns)
{
	const void *call = wait && wait->edge ? (const void *)wait->edge : wait;
	struct suspect **slot = (struct suspect **)index_pair_slot(&q->suspects, work, call);

	if (!*slot) {
		*slot = NEW(struct suspect);
		**slot = (struct suspect){ work, .wait = wait };
	}
	(*slot)->ns += ns;
	q->found_ns += ns;
	votes_add(&(*slot)->stacks, stack, NULL, ns);
	if (!q->best || (*slot)->ns > q->best->ns)
		q->best = *slot;
}

static void vote_for_rank(struct blaming *b, struct inquiry *q, const int64_t *rank, double ns)
{
	void **seen = index_slot(&b->ranks_seen, rank, sizeof(*rank));

	*seen = *seen ?: (void *)rank;
	if (ns > 0)
		votes_add(&q->ranks, *seen, NULL, ns);
}

static void ask_work(struct inquiry *q, const struct lane *lane, double from, double to)
{
	for (size_t i = count_upto(&lane->sums, .end, from);
	     i < lane->sums.n && lane->sums.at[i].start < to; i++) {
		const struct period *sum = &lane->sums.at[i];

		if (sum->kind == WAIT_PREEMPTED)
			q->preempted_ns += fmin(sum->ns, overlap(sum->start, sum->end, from, to));
	}
	for (size_t i = count_upto(&lane->ticks, .time, from);
	     i < lane->ticks.n && lane->ticks.at[i].time <= to; i++)
		accuse(q, lane->ticks.at[i].activity, NULL, lane->ticks.at[i].stack,
		       lane->ticks.at[i].ns);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most CHAIN_MAX deep */
static void ask(struct blaming *b, struct inquiry *q, const struct lane *lane, const int64_t *rank,
		double from, double to, int depth)
{
	double own_ns = to - from;

	ask_work(q, lane, from, to);
	for (size_t i = count_upto(&lane->periods, .end, from);
	     i < lane->periods.n && lane->periods.at[i].start < to; i++) {
		const struct period *period = &lane->periods.at[i];
		double start = fmax(from, period->start);
		double late_ns = overlap(period->start, period->start + period->late_ns, from, to);
		bool passes = late_ns > 0 && depth < CHAIN_MAX && b->budget;

		accuse(q, NULL, period->site, period->stack,
		       overlap(period->start, period->end, from, to) - (passes ? late_ns : 0));
		if (!passes)
			continue;
		b->budget--;
		own_ns -= late_ns;
		ask(b, q, period->waker,
		    period->kind == WAIT_MESSAGE ? &b->ranks[period->waker->thread->index] : rank,
		    start, start + late_ns, depth + 1);
	}
	vote_for_rank(b, q, rank, own_ns);
}

static void follow(struct blaming *b, struct inquiry *q, const struct delay *delay)
{
	const struct lane *waiter = history_lane(b->history, delay->thread);
	const struct lane *other = history_lane(b->history, delay->other);
	const int64_t *rank = &b->ranks[delay->other->index];
	double ns = (double)(delay->end_ns - delay->start_ns);

	q->asked_ns += ns;
	if (waiter && waiter->track && other && other->track == waiter->track)
		ask(b, q, other, rank, track_time(waiter->part, delay->start_ns),
		    track_time(waiter->part, delay->end_ns), 0);
	else
		vote_for_rank(b, q, rank, ns);
}

static void free_suspect(void *suspect)
{
	votes_free(&((struct suspect *)suspect)->stacks);
	free(suspect);
}

/* What neither a sample nor a wait accounts for is time without a CPU, as far as there was any. */
static void conclude(void *inquiry)
{
	struct inquiry *q = inquiry;
	struct culprit *culprit = &q->call->culprit;
	double idle_ns = fmin(q->asked_ns - q->found_ns, q->preempted_ns);
	const struct suspect *best = q->best;

	if (q->ranks.best.first) {
		culprit->rank = *(const int64_t *)q->ranks.best.first;
		culprit->rank_share = q->ranks.best.weight / q->ranks.total;
	}
	culprit->preempted_share = fmax(0, idle_ns / q->asked_ns);
	if (best) {
		const struct stack *stack = best->stacks.best.first;

		culprit->work = best->work;
		culprit->wait = best->wait;
		culprit->share = best->ns / fmax(q->found_ns, q->asked_ns);
		if (best->wait)
			devices_path(best->wait, stack, &culprit->path);
		else if (stack)
			path_of_charge(&(struct charge){ .stack = stack, .placed = true },
				       &culprit->path);
	}
	index_free(&q->suspects, free_suspect);
	votes_free(&q->ranks);
	free(q);
}

void blame_delays(const delay_list *delays, const struct history *history, const int64_t *ranks)
{
	struct blaming b = { history, .ranks = ranks };
	struct index *inquiries = NULL;

	vec_each(delay, delays) {
		struct inquiry **q =
			(struct inquiry **)index_pair_slot(&inquiries, delay->call, NULL);

		*q = *q ?: NEW(struct inquiry);
		(*q)->call = delay->call;
		/* A step for each microsecond is more than real ranks can take. */
		b.budget =
			CHAIN_MAX + MIN((delay->end_ns - delay->start_ns) / NS_PER_US, delays->n);
		follow(&b, *q, delay);
	}
	index_free(&inquiries, conclude);
	index_free(&b.ranks_seen, NULL);
}
