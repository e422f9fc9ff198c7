/*
 * What a late rank was doing while another waited for it. Where it was itself waiting for a third,
 * that one is asked, and so on.
 */
#include <sys/param.h>

#include "lib/analysis/devices/devices.h"
#include "lib/analysis/flows/messages.h"
#include "lib/analysis/waits/model.h"
#include "lib/profile/operations.h"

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
	const delay_list *delays; /* by thread and time */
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

static void ask(struct blaming *b, struct inquiry *q, const struct thread *thread, int64_t from_ns,
		int64_t to_ns)
{
	const struct lane *lane = history_lane(b->history, thread);
	const int64_t *rank = &b->ranks[thread->index];

	if (from_ns >= to_ns)
		return;

	void **seen = index_slot(&b->ranks_seen, rank, sizeof(*rank));

	*seen = *seen ?: (void *)rank;
	votes_add(&q->ranks, *seen, NULL, (double)(to_ns - from_ns));
	q->asked_ns += (double)(to_ns - from_ns);
	if (!lane || !lane->track)
		return;

	double from = track_time(lane->part, from_ns), to = track_time(lane->part, to_ns);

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
	for (size_t i = count_upto(&lane->periods, .end, from);
	     i < lane->periods.n && lane->periods.at[i].start < to; i++) {
		const struct period *period = &lane->periods.at[i];

		accuse(q, NULL, period->site, period->stack,
		       overlap(period->start, period->end, from, to));
	}
}

static int by_thread_and_end(const void *left, const void *right)
{
	const struct delay *a = left, *b = right;

	return COMPARE(a->thread->index, b->thread->index) ?: COMPARE(a->end_ns, b->end_ns);
}

static const struct delay *first_ending_after(const delay_list *delays, const struct thread *thread,
					      int64_t ns)
{
	const struct delay key = { thread, .end_ns = ns };
	size_t low = 0, high = delays->n;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (by_thread_and_end(&delays->at[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return &delays->at[low];
}

static int64_t clock_of(const struct blaming *b, const struct thread *thread)
{
	return part_clock_ns(b->history->profile->runs.at[thread->run]->part);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most CHAIN_MAX deep */
static void follow(struct blaming *b, struct inquiry *q, const struct delay *delay, int64_t from_ns,
		   int64_t to_ns, int depth)
{
	int64_t shift_ns = clock_of(b, delay->thread) - clock_of(b, delay->other);
	const struct delay *end = b->delays->at + b->delays->n;

	from_ns = add_saturating(from_ns, shift_ns);
	to_ns = add_saturating(to_ns, shift_ns);
	for (const struct delay *own = first_ending_after(b->delays, delay->other, from_ns);
	     own < end && own->thread == delay->other && own->start_ns < to_ns &&
	     depth < CHAIN_MAX && b->budget;
	     own++) {
		int64_t start_ns = MAX(from_ns, own->start_ns);

		b->budget--;
		ask(b, q, delay->other, from_ns, start_ns);
		from_ns = MIN(to_ns, own->end_ns);
		follow(b, q, own, start_ns, from_ns, depth + 1);
	}
	ask(b, q, delay->other, from_ns, to_ns);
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

void blame_delays(delay_list *delays, const struct history *history, const int64_t *ranks)
{
	struct blaming b = { history, delays, .ranks = ranks };
	struct index *inquiries = NULL;

	vec_sort(delays, by_thread_and_end);
	vec_each(delay, delays) {
		struct inquiry **q =
			(struct inquiry **)index_pair_slot(&inquiries, delay->call, NULL);

		*q = *q ?: NEW(struct inquiry);
		(*q)->call = delay->call;
		/* A step for each microsecond is more than real ranks can take. */
		b.budget =
			CHAIN_MAX + MIN((delay->end_ns - delay->start_ns) / NS_PER_US, delays->n);
		follow(&b, *q, delay, delay->start_ns, delay->end_ns, 0);
	}
	index_free(&inquiries, conclude);
	index_free(&b.ranks_seen, NULL);
}
