/* The wait-for graph: the objects that threads queue at, who waits for whom, and the cycles. */
#include "lib/analysis/sizes.h"
#include "lib/analysis/waits/model.h"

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
	object->wall_ns += period_effect(graph->waits, period);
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
	link->waker = period->waker && period->waker != lane ? period->waker->thread : NULL;
	link->group = group;
	link->count += period->count;
	link->blocked_ns += period->ns;
	link->wall_ns += period_effect(graph->waits, period);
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

static int costlier_object(const void *left, const void *right)
{
	const struct wait_object *a = *(struct wait_object *const *)left;
	const struct wait_object *b = *(struct wait_object *const *)right;

	return a->wall_ns != b->wall_ns ? COMPARE(b->wall_ns, a->wall_ns)
					: COMPARE(b->blocked_ns, a->blocked_ns);
}

static int costlier_link(const void *left, const void *right)
{
	const struct wait_link *a = *(struct wait_link *const *)left;
	const struct wait_link *b = *(struct wait_link *const *)right;

	return a->wall_ns != b->wall_ns ? COMPARE(b->wall_ns, a->wall_ns)
					: COMPARE(b->blocked_ns, a->blocked_ns);
}

/* A thread in the search for cycles. */
struct node {
	const struct wait_link *heaviest;
	const struct wait_link *reached_from; /* the first link of the walk that came to it */
	bool in_cycle;
};

/* Follows the heaviest link of each thread, and marks the cycle if that closes a new one. */
static void walk(struct node *nodes, const struct wait_link *first)
{
	struct node *node = &nodes[first->waiter->index];

	for (; node->heaviest && !node->reached_from; node = &nodes[node->heaviest->waker->index])
		node->reached_from = first;
	for (; node->heaviest && node->reached_from == first && !node->in_cycle;
	     node = &nodes[node->heaviest->waker->index])
		node->in_cycle = true;
}

static void add_cycle(struct waits *waits, struct node *nodes, struct node *node)
{
	struct wait_cycle *cycle = vec_add(&waits->cycles);

	cycle->blocked_ns = INFINITY;
	for (; node->heaviest && node->in_cycle; node = &nodes[node->heaviest->waker->index]) {
		node->in_cycle = false;
		*vec_add(&cycle->links) = node->heaviest;
		cycle->blocked_ns = fmin(cycle->blocked_ns, node->heaviest->blocked_ns);
		cycle->wall_ns += node->heaviest->wall_ns;
	}
}

/* Each begins with its costliest link. One that costs nothing is no bottleneck. */
static void find_cycles(struct waits *waits, const struct profile *profile)
{
	CLEANUP(freep) struct node *nodes = mem_zeroed(profile->threads.n + 1, sizeof(*nodes));
	double least_ns = EFFECT_MIN * recorded_ns(profile);

	profile_each(link, &waits->links) {
		const struct wait_link **best = &nodes[link->waiter->index].heaviest;

		if (link->waker && link->blocked_ns >= least_ns &&
		    (!*best || link->blocked_ns > (*best)->blocked_ns))
			*best = link;
	}
	profile_each(link, &waits->links) {
		struct node *node = &nodes[link->waiter->index];

		if (node->heaviest != link || link->wall_ns <= 0)
			continue;
		walk(nodes, link);
		if (node->in_cycle)
			add_cycle(waits, nodes, node);
	}
}

void graph_finish(struct graph *graph, const struct history *history)
{
	struct waits *waits = graph->waits;

	profile_each(object, &waits->objects)
		describe((struct queue *)object);
	vec_sort(&waits->objects, costlier_object);
	vec_sort(&waits->links, costlier_link);
	find_cycles(waits, history->profile);
	index_free(&graph->objects, NULL);
	index_free(&graph->links, NULL);
}
