/* The wait-for graph: the objects that threads queue at, who waits for whom, and the cycles. */
#include "lib/analysis/waits/model.h"

#define CYCLE_SHARE 0.05 /* of the wall time: a lighter link is no part of a cycle */
#define CYCLES_MAX 8
#define CYCLE_STARTS_MAX 256

struct bound {
	double time;
	int waiting, holding;
};

/* An object, with what is needed only to describe it. */
struct queue {
	struct wait_object object; /* first: freed through it */
	struct votes groups, culprits;
	VEC(struct bound) bounds;
	const struct lane *last_lane;
	double summed_ns;
};

static void add_to_object(struct graph *graph, const struct lane *lane, const struct period *period,
			  const struct wait_group *group)
{
	const int64_t key[] = { (int64_t)lane->thread->run, lane->thread->pid, period->object };
	void **slot = index_slot(&graph->objects, key, sizeof(key));
	const struct site *culprit = period_culprit(period);

	if (!*slot)
		*slot = *vec_add(&graph->waits->objects) = mem_zeroed(1, sizeof(struct queue));

	struct queue *queue = *slot;
	struct wait_object *object = &queue->object;

	object->pid = lane->thread->pid;
	object->address = period->object;
	object->count += period->count;
	object->blocked_ns += period->ns;
	object->wall_ns += period_effect(period);
	object->threads += queue->last_lane != lane;
	queue->last_lane = lane;
	votes_add(&queue->groups, group, NULL, period->ns);
	if (culprit)
		votes_add(&queue->culprits, culprit, NULL, period->ns);
	if (period->exclusive)
		object->longest_hold_ns = fmax(object->longest_hold_ns, period->hold_ns);
	if (period->summed) {
		queue->summed_ns += period->exclusive ? period->ns : 0;
		return;
	}
	*vec_add(&queue->bounds) = (struct bound){ period->start, 1, period->exclusive };
	*vec_add(&queue->bounds) = (struct bound){ period->end, .waiting = -1 };
	*vec_add(&queue->bounds) =
		(struct bound){ period->waker ? fmax(period->start, period->wake) : period->end,
				.holding = -period->exclusive };
}

static void add_to_link(struct graph *graph, const struct lane *lane, const struct period *period,
			const struct wait_group *group)
{
	const void *key[] = { lane, period->waker, group };
	void **slot = index_slot(&graph->links, key, sizeof(key));

	if (!*slot)
		*slot = *vec_add(&graph->waits->links) = NEW(struct wait_link);

	struct wait_link *link = *slot;

	link->waiter = lane->thread;
	link->waker = period->waker ? period->waker->thread : NULL;
	link->group = group;
	link->count += period->count;
	link->blocked_ns += period->ns;
	link->wall_ns += period_effect(period);
}

void graph_add(struct graph *graph, const struct lane *lane, const struct period *period,
	       const struct wait_group *group)
{
	if (period->object && wait_is_for_a_thread(period->kind) && period->kind != WAIT_JOIN)
		add_to_object(graph, lane, period, group);
	add_to_link(graph, lane, period, group);
}

static int earlier_bound(const void *left, const void *right)
{
	const struct bound *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->waiting, b->waiting);
}

static void describe(struct queue *queue)
{
	struct wait_object *object = &queue->object;
	const struct site *culprit = queue->culprits.best.first;
	long waiting = 0, holding = 0;
	double before = 0;

	object->group = queue->groups.best.first;
	object->blame = culprit ? blame_of_site(culprit) : object->group->blame;
	if (culprit &&
	    (component_is_runtime(culprit->edge->caller) || object->group->kind == WAIT_BARRIER))
		object->blame = object->group->blame;
	object->most_at_once = 1;
	vec_sort(&queue->bounds, earlier_bound);
	vec_each(bound, &queue->bounds) {
		object->held_ns += holding > 0 ? bound->time - before : 0;
		before = bound->time;
		holding += bound->holding;
		waiting += bound->waiting;
		if (waiting > (long)object->most_at_once)
			object->most_at_once = (size_t)waiting;
	}
	/* Summed waits are taken to overlap as much as the single ones do. */
	if (object->blocked_ns > queue->summed_ns)
		object->held_ns *= object->blocked_ns / (object->blocked_ns - queue->summed_ns);
	object->held_ns = object->held_ns > 0 ? object->held_ns : NAN;
	object->longest_hold_ns = object->longest_hold_ns > 0 ? object->longest_hold_ns : NAN;
	votes_free(&queue->groups);
	votes_free(&queue->culprits);
	vec_free(&queue->bounds);
}

static int dearer_object(const void *left, const void *right)
{
	const struct wait_object *a = *(struct wait_object *const *)left;
	const struct wait_object *b = *(struct wait_object *const *)right;

	return a->wall_ns != b->wall_ns ? COMPARE(b->wall_ns, a->wall_ns)
					: COMPARE(b->blocked_ns, a->blocked_ns);
}

static int dearer_link(const void *left, const void *right)
{
	const struct wait_link *a = *(struct wait_link *const *)left;
	const struct wait_link *b = *(struct wait_link *const *)right;

	return a->wall_ns != b->wall_ns ? COMPARE(b->wall_ns, a->wall_ns)
					: COMPARE(b->blocked_ns, a->blocked_ns);
}

/* Follows from a link the heaviest link of each thread, in case that leads back. */
static void try_cycle(struct waits *waits, const struct wait_link *first,
		      const struct wait_link **heaviest, size_t threads)
{
	struct wait_cycle cycle = { .blocked_ns = INFINITY };
	const struct wait_link *link = first;

	for (; link && cycle.links.n < threads; link = heaviest[link->waker->index]) {
		*vec_add(&cycle.links) = link;
		cycle.blocked_ns = fmin(cycle.blocked_ns, link->blocked_ns);
		cycle.wall_ns += link->wall_ns;
		if (link->waker == first->waiter)
			break;
	}
	if (!link || link->waker != first->waiter) {
		vec_free(&cycle.links);
		return;
	}
	*vec_add(&waits->cycles) = cycle;
	profile_each(member, &cycle.links)
		heaviest[member->waiter->index] = NULL;
}

static void find_cycles(struct waits *waits, const struct profile *profile)
{
	CLEANUP(freep)
	const struct wait_link **heaviest =
		mem_zeroed(profile->threads.n + 1, sizeof(const struct wait_link *));
	double least_ns = CYCLE_SHARE * recorded_ns(profile);
	size_t starts = 0;

	profile_each(link, &waits->links) {
		const struct wait_link **best = &heaviest[link->waiter->index];

		if (link->waker && link->blocked_ns >= least_ns &&
		    (!*best || link->blocked_ns > (*best)->blocked_ns))
			*best = link;
	}
	profile_each(link, &waits->links)
		if (link->waker && link->blocked_ns >= least_ns && link->wall_ns > 0 &&
		    heaviest[link->waiter->index] && waits->cycles.n < CYCLES_MAX &&
		    starts++ < CYCLE_STARTS_MAX)
			try_cycle(waits, link, heaviest, profile->threads.n);
}

void graph_finish(struct graph *graph, const struct history *history)
{
	struct waits *waits = graph->waits;

	profile_each(object, &waits->objects)
		describe((struct queue *)object);
	vec_sort(&waits->objects, dearer_object);
	vec_sort(&waits->links, dearer_link);
	find_cycles(waits, history->profile);
	index_free(&graph->objects, NULL);
	index_free(&graph->links, NULL);
}
