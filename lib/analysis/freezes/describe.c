/* The second pass: what each thread was in during each freeze, and for whom it waited. */
#include <errno.h>

#include "lib/analysis/freezes/freezes.h"
#include "lib/analysis/waits/model.h"
#include "lib/base/error.h"
#include "lib/base/hashmap.h"

#define SAME_END_NS (200.0 * NS_PER_MS) /* threads that are killed do not end at once */

struct testimony {
	struct witness witness; /* first, since the freeze frees it */
	struct votes sites, functions;
	double edge_calls; /* in epochs that the freeze covers only in part */
	bool has_inner_epoch;
	int64_t held_since_ns;
};

struct describer {
	struct freezes *freezes;
	struct index *testimonies;    /* by freeze and thread */
	VEC(struct freeze *) current; /* those that the epoch meets, or has just left behind */
	double start, end;            /* of the epoch */
};

static double overlap_with(const struct freeze *freeze, double start, double end)
{
	return overlap(start, end, (double)freeze->start_ns, (double)freeze->end_ns);
}

/* NULL if the thread did not live then. */
static struct testimony *testimony_of(struct describer *d, struct freeze *freeze,
				      const struct thread *thread)
{
	if (thread->run != freeze->run || thread->start_ns > freeze->end_ns ||
	    (thread->end_ns && thread->end_ns < freeze->start_ns))
		return NULL;

	void **slot = index_pair_slot(&d->testimonies, freeze, thread);

	if (!*slot) {
		struct testimony *testimony = *slot = NEW(struct testimony);

		testimony->witness.thread = thread;
		*vec_add(&freeze->witnesses) = &testimony->witness;
	}
	return *slot;
}

/* An idle thread's row may come a second late, and a wait is told when it ends: at any time. */
static void enter_interval(struct describer *d, int64_t start_ns, int64_t end_ns)
{
	d->start = (double)start_ns;
	d->end = (double)end_ns;
	d->current.n = 0;
	vec_each(freeze, &d->freezes->list)
		if (overlap_with(freeze, d->start - NS_PER_S, d->end) > 0)
			*vec_add(&d->current) = freeze;
}

/* Of a row's time, the share within the freeze. One longer than its epoch reaches back. */
static double share_of(const struct describer *d, const struct freeze *freeze, double ns)
{
	double start = fmin(d->start, d->end - ns);

	return d->end > start ? overlap_with(freeze, start, d->end) / (d->end - start) : 0;
}

static void add_usage(struct describer *d, struct freeze *freeze, const struct usage *usage)
{
	const struct call_figures *sum = &usage->sum;
	double share = share_of(d, freeze, sum->context_ns);
	double off_share = share_of(d, freeze, sum->blocked_ns + sum->preempted_ns);
	struct testimony *t = share > 0 ? testimony_of(d, freeze, usage->thread) : NULL;

	if (!t)
		return;
	t->witness.time_ns += share * sum->context_ns;
	t->witness.blocked_ns += off_share * sum->blocked_ns;
	t->witness.preempted_ns += off_share * sum->preempted_ns;
	votes_add(&t->sites, usage->site, NULL, share * sum->context_ns);
	t->has_inner_epoch |= share == 1;
	if (usage->site->edge && !site_waits(usage->site))
		*(share == 1 ? &t->witness.calls : &t->edge_calls) += sum->count;
}

static void add_sample(struct describer *d, struct freeze *freeze, const struct sample *sample)
{
	bool within = sample->time_ns >= freeze->start_ns && sample->time_ns < freeze->end_ns;
	struct testimony *t = within && sample_weight(sample) > 0
				      ? testimony_of(d, freeze, sample->thread)
				      : NULL;

	if (t)
		votes_add(&t->functions, stack_function(sample->stack), NULL,
			  sample_weight(sample));
}

static void add_held(struct describer *d, struct freeze *freeze, const struct held *held)
{
	double ns = overlap_with(freeze, (double)held->start_ns, (double)held->seen_ns);
	struct testimony *t = ns > 0 ? testimony_of(d, freeze, held->thread) : NULL;

	if (!t || !held->site->edge || held->flags & HELD_BY_NOBODY ||
	    (!freeze->open && ns < t->witness.waited_ns))
		return;
	t->held_since_ns = held->start_ns;
	t->witness.waited_ns = ns;
	t->witness.object = held->site->edge->wait_kind == WAIT_LOCK ? held->object : 0;
	t->witness.holder = held->holder;
	t->witness.holder_tid = held->holder ? 0 : held->holder_tid;
	t->witness.still_waits = freeze->open;
}

static void add_call(struct testimony *t, const struct freeze *freeze, const struct wait *wait)
{
	struct witness *witness = &t->witness;
	double end = (double)wait->start_ns + (double)wait->duration_ns;
	double ns = overlap_with(freeze, (double)wait->start_ns, end);
	bool same = (double)wait->start_ns <= (double)t->held_since_ns + NS_PER_MS &&
		    end > (double)t->held_since_ns + NS_PER_MS;

	if (same && end < (double)freeze->end_ns - SAME_END_NS)
		witness->still_waits = false;
	if (ns < witness->waited_ns || (witness->still_waits && !same))
		return;
	witness->waited_ns = ns;
	if (!same) {
		witness->holder = NULL;
		witness->object = witness->holder_tid = 0;
	}
	if (!wait->site->edge || wait->site->edge->wait_kind != WAIT_LOCK)
		return;
	witness->object = wait->object;
	witness->holder = witness->holder ?: wait->waker.thread;
	witness->holder_site = wait->holder_site ?: wait->waker.site;
}

static void add_wait(struct describer *d, const struct wait *wait)
{
	double start = (double)wait->start_ns;

	if (wait->duration_ns < NS_PER_MS || wait->count > 0)
		return;
	vec_each(freeze, &d->freezes->list) {
		double shared = overlap_with(freeze, start, start + (double)wait->duration_ns);
		struct testimony *t = shared > 0 ? testimony_of(d, freeze, wait->thread) : NULL;

		if (t && wait->called)
			add_call(t, freeze, wait);
		if (t && wait->off_ns &&
		    2 * shared > (double)freeze->end_ns - (double)freeze->start_ns)
			t->witness.file = wait->name;
	}
}

static void add_interval(struct describer *d, const struct interval *interval)
{
	enter_interval(d, interval->start_ns, interval->end_ns);
	profile_each(freeze, &d->current) {
		vec_each(sample, &interval->samples)
			add_sample(d, freeze, sample);
		vec_each(usage, &interval->usages)
			add_usage(d, freeze, usage);
		vec_each(held, &interval->held)
			add_held(d, freeze, held);
	}
	vec_each(wait, &interval->waits)
		add_wait(d, wait);
}

const struct witness *freeze_holder(const struct freeze *freeze, const struct witness *witness)
{
	profile_each(other, &freeze->witnesses)
		if (witness->holder == other->thread)
			return other;
	return NULL;
}

static struct witness *next_in_chain(const struct describer *d, const struct freeze *freeze,
				     const struct witness *witness)
{
	const void *key[] = { freeze, witness->holder };

	return witness->still_waits ? index_find(d->testimonies, key, sizeof(key)) : NULL;
}

/* A thread waits for one other at most, so a chain either ends or runs into one cycle. */
static void find_cycles(const struct describer *d, struct freeze *freeze)
{
	struct index *reached = NULL;

	profile_each(first, &freeze->witnesses) {
		struct witness *at = first;
		void **from = NULL;

		for (; at && !*(from = index_pair_slot(&reached, at, NULL));
		     at = next_in_chain(d, freeze, at))
			*from = first;
		if (!at || *from != first)
			continue;
		freeze->cycles++;
		for (; !at->cycle; at = next_in_chain(d, freeze, at)) {
			at->cycle = freeze->cycles;
			at->frozen = true;
		}
	}
	index_free(&reached, NULL);
}

static int most_telling(const void *left, const void *right)
{
	const struct witness *a = *(struct witness *const *)left;
	const struct witness *b = *(struct witness *const *)right;

	return COMPARE(!a->cycle, !b->cycle)
		       ?: COMPARE(a->cycle, b->cycle)
		       ?: COMPARE(b->frozen, a->frozen)
		       ?: COMPARE(!!a->holder, !!b->holder)
		       ?: COMPARE(a->thread->index, b->thread->index);
}

static void conclude(struct describer *d, struct freeze *freeze)
{
	const struct profile *profile = d->freezes->profile;

	vec_each(index, &freeze->frozen) {
		struct testimony *t = *index < profile->threads.n
					      ? testimony_of(d, freeze, profile->threads.at[*index])
					      : NULL;

		if (t)
			t->witness.frozen = true;
	}
	find_cycles(d, freeze);
	freeze->whole_program = true;
	profile_each(witness, &freeze->witnesses) {
		struct testimony *t = (struct testimony *)witness;
		double running_ns = witness->time_ns - witness->blocked_ns;

		witness->site = t->sites.best.first;
		witness->site_ns = t->sites.best.weight;
		witness->function = t->functions.best.first;
		if (!t->has_inner_epoch)
			witness->calls = t->edge_calls;
		if (!profile->has_switches)
			running_ns = witness->site && witness->site->edge &&
						     witness->site->edge->wait_kind
					     ? 0
					     : witness->time_ns;
		if (!witness->frozen && (witness->calls > 0 || 2 * running_ns > witness->time_ns))
			freeze->whole_program = false;
	}
	vec_sort(&freeze->witnesses, most_telling);
}

static int longest(const void *left, const void *right)
{
	const struct freeze *a = left, *b = right;

	return COMPARE(b->open, a->open)
		       ?: COMPARE((double)b->end_ns - (double)b->start_ns,
				  (double)a->end_ns - (double)a->start_ns);
}

static int earliest(const void *left, const void *right)
{
	const struct freeze *a = left, *b = right;

	return COMPARE(a->run, b->run) ?: COMPARE(a->start_ns, b->start_ns);
}

static void free_freeze(struct freeze *freeze)
{
	profile_each(witness, &freeze->witnesses) {
		votes_free(&((struct testimony *)witness)->sites);
		votes_free(&((struct testimony *)witness)->functions);
		free(witness);
	}
	vec_free(&freeze->witnesses);
	vec_free(&freeze->frozen);
}

void freezes_find(const struct profile *profile, int64_t least_ns, struct freezes *out)
{
	struct describer d = { .freezes = out };

	*out = (struct freezes){ .profile = profile };
	freezes_detect(least_ns, out);
	out->found = out->list.n;
	vec_sort(&out->list, longest);
	while (out->list.n > FREEZES_DESCRIBED)
		free_freeze(&out->list.at[--out->list.n]);
	vec_sort(&out->list, earliest);
	if (out->found)
		each_interval(interval, run, profile) add_interval(&d, interval);
	for (size_t i = out->list.n; i-- > 0;) {
		conclude(&d, &out->list.at[i]);
		/* Only damage can put a freeze outside its thread's life. */
		if (!out->list.at[i].witnesses.n) {
			free_freeze(&out->list.at[i]);
			memmove(&out->list.at[i], &out->list.at[i + 1],
				(--out->list.n - i) * sizeof(*out->list.at));
			out->found = out->list.n ? out->found - 1 : 0;
		}
	}
	index_free(&d.testimonies, NULL);
	vec_free(&d.current);
}

void freezes_release(struct freezes *freezes)
{
	vec_each(freeze, &freezes->list)
		free_freeze(freeze);
	vec_free(&freezes->list);
}
