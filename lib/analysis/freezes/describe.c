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
static void take_epoch(void *context, int64_t start_ns, int64_t end_ns)
{
	struct describer *d = context;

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

static void take_calls(void *context, const struct thread *thread, const struct site *site,
		       const struct record_calls *row)
{
	struct describer *d = context;

	profile_each(freeze, &d->current) {
		double share = share_of(d, freeze, (double)row->context_ns);
		struct testimony *t = share > 0 ? testimony_of(d, freeze, thread) : NULL;

		if (!t)
			continue;
		t->witness.time_ns += share * (double)row->context_ns;
		votes_add(&t->sites, site, NULL, share * (double)row->context_ns);
		t->has_inner_epoch |= share == 1;
		if (site->edge && !site->edge->wait_kind)
			*(share == 1 ? &t->witness.calls : &t->edge_calls) += (double)row->count;
	}
}

static void take_off_cpu(void *context, const struct thread *thread, const struct site *site,
			 const struct record_off_cpu *row)
{
	struct describer *d = context;

	(void)site;
	profile_each(freeze, &d->current) {
		double share =
			share_of(d, freeze, (double)row->blocked_ns + (double)row->preempted_ns);
		struct testimony *t = share > 0 ? testimony_of(d, freeze, thread) : NULL;

		if (!t)
			continue;
		t->witness.blocked_ns += share * (double)row->blocked_ns;
		t->witness.preempted_ns += share * (double)row->preempted_ns;
	}
}

static void take_sample(void *context, const struct joined_sample *sample)
{
	struct describer *d = context;

	profile_each(freeze, &d->current) {
		bool within =
			sample->time_ns >= freeze->start_ns && sample->time_ns < freeze->end_ns;
		struct testimony *t = within && sample->weight > 0
					      ? testimony_of(d, freeze, sample->thread)
					      : NULL;

		if (t)
			votes_add(&t->functions, sample->function, NULL, sample->weight);
	}
}

static void take_held(void *context, const struct thread *thread, const struct site *site,
		      const struct record_held *held, const struct thread *holder)
{
	struct describer *d = context;

	profile_each(freeze, &d->current) {
		double ns = overlap_with(freeze, (double)held->start_ns, d->end);
		struct testimony *t = ns > 0 ? testimony_of(d, freeze, thread) : NULL;

		if (!t || !site->edge || (!freeze->open && ns < t->witness.waited_ns))
			continue;
		t->held_since_ns = held->start_ns;
		t->witness.waited_ns = ns;
		t->witness.object = site->edge->wait_kind == WAIT_LOCK ? held->object : 0;
		t->witness.holder = holder;
		t->witness.holder_tid = holder ? 0 : held->holder_tid;
		t->witness.still_waits = freeze->open;
	}
}

static void add_wait(struct testimony *t, const struct freeze *freeze,
		     const struct joined_wait *joined)
{
	const struct record_wait *wait = joined->wait;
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
	if (!joined->site->edge || joined->site->edge->wait_kind != WAIT_LOCK)
		return;
	witness->object = wait->object;
	witness->holder = witness->holder ?: joined->waker.thread;
	witness->holder_site = joined->holder_site ?: joined->waker.site;
}

static void take_wait(void *context, const struct joined_wait *joined)
{
	struct describer *d = context;
	const struct record_stretch *stretch = joined->stretch;
	double start = (double)(stretch ? stretch->start_ns : joined->wait->start_ns);
	double ns = (double)(stretch ? stretch->duration_ns : joined->wait->duration_ns);

	if (ns < NS_PER_MS || (!stretch && joined->wait->count))
		return;
	vec_each(freeze, &d->freezes->list) {
		double shared = overlap_with(freeze, start, start + ns);
		struct testimony *t = shared > 0 ? testimony_of(d, freeze, joined->thread) : NULL;

		if (t && !stretch)
			add_wait(t, freeze, joined);
		else if (t && 2 * shared > (double)freeze->end_ns - (double)freeze->start_ns)
			t->witness.file = joined->name;
	}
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

int freezes_find(freezes_loader *load, const void *context, int64_t least_ns, struct freezes *out,
		 struct error *err)
{
	struct describer d = { .freezes = out };
	struct observer observer = { .context = &d,
				     .knows_parts = true,
				     .epoch = take_epoch,
				     .sample = take_sample,
				     .calls = take_calls,
				     .off_cpu = take_off_cpu,
				     .held = take_held,
				     .any_wait = take_wait };
	int rc = freezes_detect(load, context, least_ns, out, err);

	out->found = out->list.n;
	if (rc < 0 || !out->found)
		return rc;
	vec_sort(&out->list, longest);
	while (out->list.n > FREEZES_DESCRIBED)
		free_freeze(&out->list.at[--out->list.n]);
	vec_sort(&out->list, earliest);
	profile_free(TAKE(out->profile));
	rc = load(context, &observer, &out->profile, err);
	for (size_t i = 0; rc == 0 && i < out->list.n; i++) {
		conclude(&d, &out->list.at[i]);
		if (!out->list.at[i].witnesses.n)
			rc = error_set(err, -EAGAIN,
				       "the recording was replaced while it was read");
	}
	index_free(&d.testimonies, NULL);
	vec_free(&d.current);
	return rc;
}

void freezes_release(struct freezes *freezes)
{
	vec_each(freeze, &freezes->list)
		free_freeze(freeze);
	vec_free(&freezes->list);
	profile_free(freezes->profile);
}
