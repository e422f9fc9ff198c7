#include "sampler/operations/fold.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/recording/limits.h"
#include "lib/formats/recording/stream.h"

#define SINGLES_MAX 1000  /* that begin within an interval's length, as for the waits of one CPU */
#define LONG_NS NS_PER_MS /* these stay single even then: a lane has room for only a hundred */
#define SAMPLED_MAX 128   /* brief messages, from which the lateness of the rest is estimated */

/* The longest stays single, as an example. */
struct alike {
	struct record_operation longest, rest;
};

static void put(struct stream *stream, const struct record_operation *operation)
{
	if (operation->count)
		stream_put(stream,
			   &(struct record){ .kind = RECORD_OPERATION, .operation = *operation });
}

static void add_alike(struct alike *alike, struct record_operation operation)
{
	/* Among messages it would bias the sample. */
	if (!kind_is_of_messages(operation.kind) &&
	    (!alike->longest.count || operation.total_ns > alike->longest.total_ns))
		SWAP(operation, alike->longest);
	if (!alike->rest.count)
		alike->rest = operation;
	else
		operation_add(&alike->rest, &operation);
}

static void put_folded(const struct record_operation *operations, size_t count,
		       struct stream *stream)
{
	VEC(struct alike *) groups = { 0 };
	struct index *index = NULL;
	int64_t one_in = 1;

	while (count / one_in > SAMPLED_MAX)
		one_in *= 2;
	for (const struct record_operation *next = operations; next < operations + count; next++) {
		if (next->total_ns >= LONG_NS || message_is_kept(next, LONG_NS, one_in)) {
			put(stream, next);
			continue;
		}

		const int64_t key[] = { next->thread, next->site, next->stack,
					next->kind,   next->name, next->device,
					next->lane,   next->self, next->peer };
		void **slot = index_slot(&index, key, sizeof(key));

		if (!*slot)
			*slot = *vec_add(&groups) = NEW(struct alike);
		add_alike(*slot, *next);
	}
	for (size_t i = 0; i < groups.n; i++) {
		put(stream, &groups.at[i]->longest);
		put(stream, &groups.at[i]->rest);
	}
	index_free(&index, free);
	vec_free(&groups);
}

static int earlier(const void *a, const void *b)
{
	return COMPARE(((const struct record_operation *)a)->start_ns,
		       ((const struct record_operation *)b)->start_ns);
}

/* A runtime may hand over seconds of them at once, so they go by their own times. */
void fold_operations(operation_list *list, struct stream *stream)
{
	vec_sort(list, earlier);
	for (size_t first = 0, end; first < list->n; first = end) {
		end = count_upto(list, .start_ns, list->at[first].start_ns + INTERVAL_NS);
		if (end - first > SINGLES_MAX)
			put_folded(list->at + first, end - first, stream);
		else
			for (size_t i = first; i < end; i++)
				put(stream, &list->at[i]);
	}
}
