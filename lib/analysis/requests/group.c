#include "lib/analysis/requests/group.h"

#include "lib/base/util.h"

static int member_order(const void *first, const void *second)
{
	const struct kept_request *a = first, *b = second;

	return COMPARE(a->thread->run, b->thread->run) ?: COMPARE(a->record.index, b->record.index);
}

static int window_order(const void *first, const void *second)
{
	const struct leg *a = first, *b = second;

	return COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns);
}

/* A thread has one request at a time, so its windows do not overlap. */
static int instant_order(const void *instant, const void *window)
{
	const struct leg *a = instant, *b = window;

	return COMPARE(a->thread, b->thread)
		       ?: (a->start_ns >= b->end_ns) - (a->start_ns < b->start_ns);
}

static double weight_of_span(const struct span *span, const void *context)
{
	const struct group *group = context;
	const struct kept_request key = { .thread = span->thread, .record = span->record }, *found;

	if (!group->members.n || (span->record.flags & SPAN_FOCUS))
		return 0;
	found = bsearch(&key, group->members.at, group->members.n, sizeof(key), member_order);
	return found ? found->weight : 0;
}

const struct window *group_window_at(const struct group *group, const struct thread *thread,
				     int64_t time_ns)
{
	const struct leg key = { .thread = thread->index, .start_ns = time_ns };

	if (!group->windows.n)
		return NULL;
	return bsearch(&key, group->windows.at, group->windows.n, sizeof(struct window),
		       instant_order);
}

static double weight_at(const struct thread *thread, int64_t time_ns, const void *context)
{
	const struct group *group = context;
	const struct window *found = group_window_at(group, thread, time_ns);

	return found ? group->members.at[found->member].weight : 0;
}

static void weigh(struct group *group)
{
	group->weight = group->mean_ns = group->mean_queued_ns = 0;
	vec_each(kept, &group->members) {
		group->weight += kept->weight;
		group->mean_ns += kept->weight * (double)kept->record.duration_ns;
		group->mean_queued_ns += kept->weight * kept->queued_ns;
	}
	group->mean_ns /= group->weight;
	group->mean_queued_ns /= group->weight;
}

void group_complete(struct group *group, const struct requests *requests)
{
	group->choice = (struct span_choice){ weight_of_span, weight_at, group };
	vec_sort(&group->members, member_order);
	vec_each(kept, &group->members) {
		for (size_t i = 0; i < kept->legs; i++)
			*vec_add(&group->windows) =
				(struct window){ requests->legs.at[kept->first_leg + i],
						 (size_t)(kept - group->members.at) };
	}
	weigh(group);
	vec_sort(&group->windows, window_order);
}

void group_gather(struct group *group, const struct requests *requests, double low_ns,
		  double high_ns)
{
	*group = (struct group){ 0 };
	vec_each(kept, &requests->kept) {
		double took_ns = (double)kept->record.duration_ns;

		if (took_ns >= low_ns && took_ns <= high_ns)
			*vec_add(&group->members) = *kept;
	}
	group_complete(group, requests);
}

/* A member that stands only for itself was not drawn, and is no estimate. */
void group_calibrate(struct group *group, double count)
{
	double sure = 0;

	vec_each(kept, &group->members)
		sure += kept->record.weight == 1;
	if (group->weight == sure || count <= sure)
		return;
	vec_each(kept, &group->members)
		if (kept->record.weight > 1)
			kept->weight *= (count - sure) / (group->weight - sure);
	weigh(group);
}

void group_release(struct group *group)
{
	vec_free(&group->members);
	vec_free(&group->windows);
}
