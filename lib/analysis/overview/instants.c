#include "lib/analysis/overview/instants.h"

#include <sys/param.h>

#include "lib/analysis/overview/segments.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"

/* A long segment is cut at this share of the run, so that a selected range gets its part. */
#define STEPS_PER_RUN 100

struct laying {
	struct instants *instants;
	struct profile *profile;
	struct index *numbers;     /* of the charges */
	struct index *last_stacks; /* by thread and context */
};

/* A stack as far as the function that a site called; NULL if it does not pass there. */
static const struct stack *up_to_call(const struct stack *stack, const struct site *site)
{
	while (stack && stack->caller && stack->caller->location->site != site)
		stack = stack->caller;
	return site && stack_has_callers(stack) ? stack : NULL;
}

/* A segment without a stack borrows from the last one that its thread had in that context. */
static struct charge charge_of(struct laying *laying, const struct segment *segment)
{
	struct site *site = segment->site ? laying->profile->sites.at[segment->site->index] : NULL;
	void **last = index_pair_slot(&laying->last_stacks, segment->thread, site);
	struct charge charge = { .context = site, .call = site, .ns = 1 };

	/* The shim's own time is left out, so its stack is lent to none. */
	if (segment->stack && stack_component(segment->stack) == laying->profile->shim)
		return (struct charge){ .function = stack_function(segment->stack) };
	if (segment->stack && (stack_has_callers(segment->stack) || segment->kind == STATE_RUNNING))
		*last = (void *)segment->stack;
	charge.state = segment->kind == STATE_RUNNING     ? IN_USER_CODE
		       : segment->kind == STATE_PREEMPTED ? PREEMPTED
							  : BLOCKED;
	charge.placed = *last && (*last == segment->stack || charge.state == PREEMPTED);
	charge.stack = charge.placed ? *last : up_to_call(*last, site);
	charge.function = charge.stack         ? stack_function(charge.stack)
			  : site && site->edge ? site->edge->function
					       : segment->component->unknown;
	return charge;
}

/* Until a context's first stack is seen, that of its longest charge stands in. */
static void foresee_stacks(struct laying *laying)
{
	struct index *longest = NULL;

	vec_each(charge, &laying->profile->charges) {
		struct charge **best = (struct charge **)index_pair_slot(&longest, charge->thread,
									 charge->context);

		if (!stack_has_callers(charge->stack) || (*best && (*best)->ns >= charge->ns))
			continue;
		*best = charge;
		*index_pair_slot(&laying->last_stacks, charge->thread, charge->context) =
			(void *)charge->stack;
	}
	index_free(&longest, NULL);
}

/* A viewer draws a sample halfway to its neighbours, so a long segment gets one at each end. */
static void add_segment(void *context, const struct segment *segment)
{
	struct laying *laying = context;
	struct instants *instants = laying->instants;
	struct charge charge = charge_of(laying, segment);
	const uintptr_t key[] = { (uintptr_t)charge.call, (uintptr_t)charge.stack, charge.state,
				  charge.placed };
	int64_t step_ns =
		MAX(INSTANT_NS, (int64_t)fmin(laying->profile->wall_ns / STEPS_PER_RUN, 0x1p60));

	if (charge.function->component == laying->profile->shim || (!charge.stack && !charge.call))
		return;

	void **slot = index_slot(&laying->numbers, key, sizeof(key));

	if (!*slot) {
		*(size_t *)(*slot = NEW(size_t)) = instants->charges.n;
		*vec_add(&instants->charges) = charge;
	}
	while (instants->threads.n <= segment->thread->index)
		vec_add(&instants->threads);
	step_ns = MAX(step_ns, (segment->end_ns - segment->start_ns) / STEPS_PER_RUN);
	for (int64_t at = segment->start_ns, weight_ns; at < segment->end_ns; at += weight_ns) {
		int64_t left_ns = segment->end_ns - at;

		weight_ns = left_ns < 2 * INSTANT_NS ? left_ns : MIN(step_ns, left_ns - INSTANT_NS);
		*vec_add(&instants->threads.at[segment->thread->index]) =
			(struct instant){ at, weight_ns, *(size_t *)*slot };
	}
}

int instants_init(struct instants *instants, struct profile *profile, struct error *err)
{
	struct laying laying = { instants, .profile = profile };

	*instants = (struct instants){ 0 };
	foresee_stacks(&laying);

	int rc = segments_lay(profile, add_segment, &laying, err);
	/* The tree of a profile that had just these charges has a frame for each. */
	struct profile placed = *profile;

	placed.charges.at = instants->charges.at;
	placed.charges.n = instants->charges.n;
	flames_for_export(&instants->tree, &placed, NULL, true);
	index_free(&laying.numbers, free);
	index_free(&laying.last_stacks, NULL);
	return rc;
}

bool instants_has_thread(const struct thread *thread, const void *context)
{
	const struct instants *instants = context;

	return thread->index < instants->threads.n && instants->threads.at[thread->index].n;
}

void instants_release(struct instants *instants)
{
	vec_each(list, &instants->threads)
		vec_free(list);
	vec_free(&instants->threads);
	vec_free(&instants->charges);
	flames_release(&instants->tree);
}
