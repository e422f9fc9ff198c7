#include "lib/analysis/overview/spread.h"

#include "lib/analysis/overview/segments.h"
#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/select.h"

/* One thread's time in one context: on the CPU, blocked or preempted. */
struct stay {
	series time;
	series seen; /* the part that has a stack */
	VEC(const struct charge *) charges;
};

/* What a piece of evidence is about, besides its stay. */
enum clue {
	AT_STACK,
	UNDER_ENTRY, /* a stack that ends where its innermost component was entered */
	FAULT_IN_FUNCTION,
};

struct spreading {
	struct spread *spread;
	struct index *stay_index, *evidence;
	VEC(struct stay *) stays;
};

static struct stay *stay_of(struct spreading *s, const struct thread *thread,
			    const struct site *site, enum thread_state state)
{
	const uintptr_t key[] = { (uintptr_t)thread, (uintptr_t)site,
				  state == IN_KERNEL ? IN_USER_CODE : state };
	void **slot = index_slot(&s->stay_index, key, sizeof(key));

	if (!*slot)
		*slot = *vec_add(&s->stays) = NEW(struct stay);
	return *slot;
}

static series *evidence_of(struct spreading *s, const struct stay *stay, enum clue clue,
			   const void *subject)
{
	const uintptr_t key[] = { (uintptr_t)stay, clue, (uintptr_t)subject };
	void **slot = index_slot(&s->evidence, key, sizeof(key));

	return *slot = *slot ?: NEW(series);
}

static const struct stack *entry_of(const struct stack *stack)
{
	while (stack->caller && stack_component(stack->caller) == stack_component(stack))
		stack = stack->caller;
	return stack;
}

static void add_evidence(struct spreading *s, struct stay *stay, const struct stack *stack,
			 const struct slicer *slicer, double ns)
{
	series_add_row(&stay->seen, slicer, 0, ns);
	series_add_row(evidence_of(s, stay, AT_STACK, stack), slicer, 0, ns);
	series_add_row(evidence_of(s, stay, UNDER_ENTRY, entry_of(stack)), slicer, 0, ns);
}

static void add_segment(void *context, const struct segment *segment)
{
	struct spreading *s = context;
	const struct slicer slicer = { s->spread->slicing, 0, (double)segment->start_ns,
				       (double)segment->end_ns };
	double ns = slicer.end_ns - slicer.start_ns;
	struct stay *stay = stay_of(s, segment->thread, segment->site,
				    segment->kind == STATE_RUNNING     ? IN_USER_CODE
				    : segment->kind == STATE_PREEMPTED ? PREEMPTED
								       : BLOCKED);

	series_add_row(&stay->time, &slicer, 0, ns);
	if (segment->stack)
		add_evidence(s, stay, segment->stack, &slicer, ns);
}

/* Segments show neither page faults, nor the stacks of waits that are kept only as sums. */
static void add_interval(struct spreading *s, const struct run *run,
			 const struct interval *interval)
{
	const struct slicer slicer = slicer_at(s->spread->slicing, run, interval);

	vec_each(sample, &interval->samples)
		if (sample->counter == PERF_MEANS_PAGE_FAULTS)
			series_add_at(
				evidence_of(s, stay_of(s, sample->thread, sample->site, IN_KERNEL),
					    FAULT_IN_FUNCTION, stack_function(sample->stack)),
				&slicer, sample->time_ns, sample->periods.sum);
	vec_each(wait, &interval->waits)
		if (wait->count > 0 && wait->stack && wait->kind != WAIT_PREEMPTED)
			add_evidence(s, stay_of(s, wait->thread, wait->site, BLOCKED), wait->stack,
				     &slicer, (double)wait->duration_ns);
}

/* A series with a number for every slice. */
struct shape {
	double at[GRID_SLICES_MAX];
};

static double unpack(const series *amounts, size_t slices, struct shape *shape)
{
	double sum = 0;

	memset(shape->at, 0, slices * sizeof(*shape->at));
	vec_each(portion, amounts)
		if (portion->slice < slices && portion->amount > 0)
			sum += shape->at[portion->slice] = portion->amount;
	return sum;
}

/* What is needed to share out one stay. */
struct sharing {
	size_t slices;
	const struct stay *witness; /* whose evidence counts: a thread is preempted where it runs */
	struct shape time, seen;
	size_t nearest[GRID_SLICES_MAX]; /* the slice with evidence that speaks for each */
};

static void find_nearest(struct sharing *sharing)
{
	size_t last = SIZE_MAX;

	for (size_t i = 0; i < sharing->slices; i++) {
		if (sharing->seen.at[i] > 0) {
			for (size_t j = last == SIZE_MAX ? 0 : (last + i) / 2 + 1; j < i; j++)
				sharing->nearest[j] = i;
			last = i;
		}
		sharing->nearest[i] = last == SIZE_MAX ? i : last;
	}
}

/* How likely a charge is in each slice. Returns the sum, which is 0 if nothing tells. */
static double shape_by_evidence(struct spreading *s, const struct sharing *sharing,
				const struct charge *charge, struct shape *shape)
{
	struct shape own;
	double sum = 0;

	if (charge->state == IN_KERNEL && charge->faults > 0)
		return unpack(evidence_of(s, sharing->witness, FAULT_IN_FUNCTION, charge->function),
			      sharing->slices, shape);
	if (!charge->stack ||
	    unpack(evidence_of(s, sharing->witness, charge->placed ? AT_STACK : UNDER_ENTRY,
			       charge->stack),
		   sharing->slices, &own) == 0)
		return 0;
	for (size_t i = 0; i < sharing->slices; i++) {
		size_t like = sharing->nearest[i];

		sum += shape->at[i] = own.at[like] > 0 ? sharing->time.at[i] * own.at[like] /
								 sharing->seen.at[like]
						       : 0;
	}
	return sum;
}

static void guess(struct spreading *s, const struct sharing *sharing, const struct stay *stay,
		  const struct charge *charge, series *when)
{
	struct shape shape = { 0 };
	double sum = shape_by_evidence(s, sharing, charge, &shape);

	if (sum == 0 && charge->call != charge->context)
		sum = unpack(&stay_of(s, charge->thread, charge->call, IN_USER_CODE)->time,
			     sharing->slices, &shape);
	if (sum == 0)
		sum = unpack(&stay->time, sharing->slices, &shape);
	if (sum == 0)
		sum = unpack(&sharing->witness->time, sharing->slices, &shape);
	if (sum == 0)
		sum = unpack(&sharing->witness->seen, sharing->slices, &shape);
	for (size_t i = 0; sum > 0 && i < sharing->slices; i++)
		if (shape.at[i] > 0)
			*vec_add(when) =
				(struct portion){ (uint32_t)i,
						  (float)(charge->ns * shape.at[i] / sum) };
}

/* Time that samples hold is only where they are. It leaves the stay, with the time they claim. */
static void place_sampled(struct spreading *s, struct stay *stay)
{
	const struct profile *profile = s->spread->profile;
	size_t kept = 0;

	profile_each(charge, &stay->charges) {
		const series *seen = charge->state == IN_USER_CODE && charge->placed
					     ? evidence_of(s, stay, AT_STACK, charge->stack)
					     : NULL;

		if (seen && series_sum(seen) > 0)
			series_merge(&s->spread->of_charges[charge - profile->charges.at], seen,
				     (double)profile->selected_runs * charge->ns /
					     series_sum(seen));
		else
			stay->charges.at[kept++] = charge;
	}
	if (kept < stay->charges.n)
		series_merge(&stay->time, &stay->seen, -1);
	stay->charges.n = kept;
}

/* The charges keep their sum, but each slice gets the part of that which the segments give it. */
static void share_out(struct spreading *s, const struct stay *stay)
{
	const struct profile *profile = s->spread->profile;
	const struct charge *first = stay->charges.at[0];
	struct sharing sharing = { s->spread->slicing.slices, .witness = stay };
	double laid_ns = unpack(&stay->time, sharing.slices, &sharing.time), charged_ns = 0;
	double runs = (double)profile->selected_runs;
	struct shape guessed = { 0 };

	if (first->state == PREEMPTED)
		sharing.witness = stay_of(s, first->thread, first->context, IN_USER_CODE);
	unpack(&sharing.witness->seen, sharing.slices, &sharing.seen);
	find_nearest(&sharing);
	profile_each(charge, &stay->charges) {
		series *when = &s->spread->of_charges[charge - profile->charges.at];

		guess(s, &sharing, stay, charge, when);
		charged_ns += charge->ns;
		vec_each(portion, when)
			guessed.at[portion->slice] += portion->amount;
	}
	profile_each(charge, &stay->charges) {
		vec_each(portion, &s->spread->of_charges[charge - profile->charges.at]) {
			double guessed_ns = guessed.at[portion->slice];
			double due_ns =
				laid_ns > 0 ? charged_ns * sharing.time.at[portion->slice] / laid_ns
					    : guessed_ns;

			portion->amount *= guessed_ns > 0 ? (float)(runs * due_ns / guessed_ns) : 0;
		}
	}
}

static void free_series(void *amounts)
{
	vec_free((series *)amounts);
	free(amounts);
}

static void spreading_release(struct spreading *s)
{
	profile_each(stay, &s->stays) {
		vec_free(&stay->time);
		vec_free(&stay->seen);
		vec_free(&stay->charges);
		free(stay);
	}
	vec_free(&s->stays);
	index_free(&s->stay_index, NULL);
	index_free(&s->evidence, free_series);
}

void spread_init(struct spread *spread, struct profile *profile, struct slicing slicing)
{
	CLEANUP(spreading_release) struct spreading s = { .spread = spread };
	struct error err;

	*spread = (struct spread){ profile, .slicing = slicing };
	if (slicing.slices > GRID_SLICES_MAX ||
	    (slicing.slices && segments_lay(profile, add_segment, &s, &err) < 0))
		spread->slicing.slices = 0;
	spread->run = spread->slicing.slices ? profile->selection.run ?: 1 : 0;
	if (profile->narrowed)
		profile_select(profile, NULL);
	spread->of_charges = mem_zeroed(profile->charges.n, sizeof(series));
	each_spread_interval(interval, run, spread) add_interval(&s, run, interval);
	vec_each(charge, &profile->charges)
		if (charge->ns > 0 && profile->runs.at[charge->thread->run]->number == spread->run)
			*vec_add(&stay_of(&s, charge->thread, charge->context, charge->state)
					  ->charges) = charge;
	profile_each(stay, &s.stays)
		place_sampled(&s, stay);
	for (size_t i = 0; i < s.stays.n; i++)
		if (s.stays.at[i]->charges.n)
			share_out(&s, s.stays.at[i]);
}

void spread_release(struct spread *spread)
{
	for (size_t i = 0; spread->of_charges && i < spread->profile->charges.n; i++)
		vec_free(&spread->of_charges[i]);
	free(spread->of_charges);
}
