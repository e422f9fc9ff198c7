#include "sampler/operations/fold.h"

#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/recording/limits.h"

#define SINGLES_MAX 1000  /* that begin within an interval's length, as for the waits of one CPU */
#define LONG_NS NS_PER_MS /* these stay single even then: a lane has room for only a hundred */
#define SAMPLED_MAX 128   /* brief messages, from which the lateness of the rest is estimated */

/* The longest stays single, as an example. */
struct alike {
	struct record_operation longest, rest;
};

static void keep(operation_list *kept, const struct record_operation *operation)
{
	if (operation->count)
		kept->at[kept->n++] = *operation;
}

/* Sums of tasks come from the adapter, and count as one here. */
static bool is_sum(const struct record_operation *operation)
{
	return operation->count > 1 && !kind_is_of_tasks(operation->kind);
}

static void add_alike(struct alike *alike, const struct record_operation *operation)
{
	struct record_operation was_longest;

	/* Among messages it would bias the sample. */
	if (!kind_is_of_messages(operation->kind) && !is_sum(operation) &&
	    (!alike->longest.count || operation->total_ns > alike->longest.total_ns)) {
		was_longest = alike->longest;
		alike->longest = *operation;
		operation = &was_longest;
	}
	if (!alike->rest.count)
		alike->rest = *operation;
	else if (operation->count)
		operation_add(&alike->rest, operation);
}

/* `count` is of all that they stand for. They may lie in the room of `kept`, beyond its end. */
static void keep_folded(const struct record_operation *next, const struct record_operation *end,
			int64_t count, operation_list *kept)
{
	VEC(struct alike *) groups = { 0 };
	struct index *index = NULL;
	int64_t one_in = 1;

	while (count / one_in > SAMPLED_MAX)
		one_in *= 2;
	for (; next < end; next++) {
		if ((next->total_ns >= LONG_NS && !is_sum(next)) ||
		    message_is_kept(next, LONG_NS, one_in)) {
			keep(kept, next);
			continue;
		}

		const int64_t key[] = { next->thread, next->site, next->stack,
					next->kind,   next->name, next->device,
					next->lane,   next->self, next->peer };
		void **slot = index_slot(&index, key, sizeof(key));

		if (!*slot)
			*slot = *vec_add(&groups) = NEW(struct alike);
		add_alike(*slot, next);
	}
	for (size_t i = 0; i < groups.n; i++) {
		keep(kept, &groups.at[i]->longest);
		keep(kept, &groups.at[i]->rest);
	}
	index_free(&index, free);
	vec_free(&groups);
}

static int earlier(const void *a, const void *b)
{
	return COMPARE(((const struct record_operation *)a)->start_ns,
		       ((const struct record_operation *)b)->start_ns);
}

/* Their order matters only if they span several intervals. */
static bool spans_intervals(const operation_list *list)
{
	int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;

	vec_each(operation, list) {
		first_ns = MIN(first_ns, operation->start_ns);
		last_ns = MAX(last_ns, operation->start_ns);
	}
	return list->n && last_ns > first_ns + INTERVAL_NS;
}

/* A runtime may hand over seconds of them at once, so they go by their own times. */
void fold_operations(operation_list *list)
{
	operation_list kept = { list->at, .cap = list->cap };

	if (spans_intervals(list))
		vec_sort(list, earlier);
	for (size_t first = 0, end; first < list->n; first = end) {
		int64_t until_ns = list->at[first].start_ns + INTERVAL_NS, count = 0;

		for (end = first; end < list->n && list->at[end].start_ns <= until_ns; end++)
			count += is_sum(&list->at[end]) ? list->at[end].count : 1;
		if (count > SINGLES_MAX)
			keep_folded(list->at + first, list->at + end, count, &kept);
		else
			for (size_t i = first; i < end; i++)
				keep(&kept, &list->at[i]);
	}
	list->n = kept.n;
}
