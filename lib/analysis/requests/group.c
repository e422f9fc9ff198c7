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

static double weight_at(const struct thread *thread, int64_t time_ns, const void *context)
{
	const struct group *group = context;
	const struct leg key = { .thread = thread->index, .start_ns = time_ns };
	const struct window *found;

	if (!group->windows.n)
		return 0;
	found = bsearch(&key, group->windows.at, group->windows.n, sizeof(*found), instant_order);
	return found ? found->weight : 0;
}

void group_gather(struct group *group, const struct requests *requests, double low_ns,
		  double high_ns)
{
	*group = (struct group){ .choice = { weight_of_span, weight_at, group } };
	vec_each(kept, &requests->kept) {
		double took_ns = (double)kept->record.duration_ns;

		if (!(took_ns >= low_ns && took_ns <= high_ns))
			continue;
		*vec_add(&group->members) = *kept;
		group->weight += kept->weight;
		group->mean_ns += kept->weight * took_ns;
		group->mean_queued_ns += kept->weight * kept->queued_ns;
		for (size_t i = 0; i < kept->legs; i++)
			*vec_add(&group->windows) =
				(struct window){ requests->legs.at[kept->first_leg + i],
						 kept->weight };
	}
	group->mean_ns /= group->weight;
	group->mean_queued_ns /= group->weight;
	vec_sort(&group->members, member_order);
	vec_sort(&group->windows, window_order);
}

void group_release(struct group *group)
{
	vec_free(&group->members);
	vec_free(&group->windows);
}
