#include "lib/analysis/overview/spool.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/util.h"

/* Segments are sorted in batches of this many, and the batches are then merged. */
#define BATCH_SEGMENTS 65536
#define READ_SEGMENTS 128

struct batch {
	size_t next, end; /* in the file, in segments */
	struct segment ahead[READ_SEGMENTS];
	size_t at, count; /* in `ahead` */
};

struct spool {
	bool functions;
	VEC(struct segment) last; /* by thread; not yet in a batch */
	VEC(struct segment) unsorted;
	VEC(struct batch *) batches; /* while draining, a heap with the earliest on top */
	FILE *file;
	size_t written;
	int64_t end_ns;
	int error;
};

struct spool *spool_new(bool functions)
{
	struct spool *spool = NEW(struct spool);

	spool->functions = functions;
	return spool;
}

void spool_free(struct spool *spool)
{
	if (!spool)
		return;
	if (spool->file)
		fclose(spool->file);
	profile_each(batch, &spool->batches)
		free(batch);
	vec_free(&spool->batches);
	vec_free(&spool->unsorted);
	vec_free(&spool->last);
	free(spool);
}

static int earliest_first(const void *first, const void *second)
{
	const struct segment *a = first, *b = second;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->thread->index, b->thread->index);
}

static void write_batch(struct spool *spool)
{
	size_t count = spool->unsorted.n;

	vec_sort(&spool->unsorted, earliest_first);
	spool->unsorted.n = 0;
	if (spool->error || !count)
		return;
	spool->file = spool->file ?: tmpfile();
	if (!spool->file ||
	    fwrite(spool->unsorted.at, sizeof(struct segment), count, spool->file) != count ||
	    fflush(spool->file) != 0) {
		spool->error = errno;
		return;
	}

	struct batch *batch = *vec_add(&spool->batches) = NEW(struct batch);

	batch->next = spool->written;
	batch->end = spool->written += count;
}

static void put(struct spool *spool, const struct segment *segment, bool stops)
{
	*vec_add(&spool->unsorted) = *segment;
	if (stops)
		*vec_add(&spool->unsorted) = (struct segment){ .thread = segment->thread,
							       .start_ns = segment->end_ns,
							       .end_ns = segment->end_ns };
	if (spool->unsorted.n >= BATCH_SEGMENTS)
		write_batch(spool);
}

void spool_add(void *context, const struct segment *segment)
{
	struct spool *spool = context;

	while (spool->last.n <= segment->thread->index)
		vec_add(&spool->last);

	struct segment *last = &spool->last.at[segment->thread->index];
	bool follows = last->thread && last->end_ns == segment->start_ns;

	spool->end_ns = MAX(spool->end_ns, segment->end_ns);
	if (follows && !spool->functions && last->kind == segment->kind &&
	    last->at_lock == segment->at_lock && last->component == segment->component) {
		last->end_ns = segment->end_ns;
		last->exact &= segment->exact;
		return;
	}
	if (last->thread)
		put(spool, last, !follows);
	*last = *segment;
	last->function = spool->functions ? segment->function : NULL;
	last->stack = spool->functions ? segment->stack : NULL;
}

bool spool_has_thread(const struct thread *thread, const void *context)
{
	const struct spool *spool = context;

	return thread->index < spool->last.n && spool->last.at[thread->index].thread;
}

int64_t spool_end(const struct spool *spool)
{
	return spool->end_ns;
}

/* Returns false once a batch has no more segments. */
static bool read_ahead(struct spool *spool, struct batch *batch)
{
	if (batch->at < batch->count)
		return true;
	batch->at = 0;
	batch->count = MIN(batch->end - batch->next, READ_SEGMENTS);

	size_t size = batch->count * sizeof(struct segment);

	if (pread(fileno(spool->file), batch->ahead, size,
		  (off_t)(batch->next * sizeof(struct segment))) != (ssize_t)size)
		spool->error = EIO;
	batch->next += batch->count;
	return batch->count && !spool->error;
}

static bool comes_before(const struct batch *a, const struct batch *b)
{
	return earliest_first(&a->ahead[a->at], &b->ahead[b->at]) < 0;
}

static void sift_down(struct spool *spool, size_t at)
{
	struct batch **heap = spool->batches.at;

	for (size_t child; (child = 2 * at + 1) < spool->batches.n; at = child) {
		child += child + 1 < spool->batches.n && comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], heap[at]))
			return;

		struct batch *parent = heap[at];

		heap[at] = heap[child];
		heap[child] = parent;
	}
}

int spool_drain(struct spool *spool, segment_handler *handler, void *context, struct error *err)
{
	vec_each(last, &spool->last)
		if (last->thread)
			put(spool, last, true);
	write_batch(spool);
	profile_each(batch, &spool->batches)
		read_ahead(spool, batch);
	for (size_t i = spool->batches.n; !spool->error && i-- > 0;)
		sift_down(spool, i);
	while (!spool->error && spool->batches.n) {
		struct batch *first = spool->batches.at[0];

		handler(context, &first->ahead[first->at++]);
		if (!read_ahead(spool, first)) {
			spool->batches.at[0] = spool->batches.at[--spool->batches.n];
			free(first);
		}
		sift_down(spool, 0);
	}
	errno = spool->error;
	return spool->error ? error_from_errno(err, "cannot sort in a temporary file") : 0;
}
