#include "sampler/requests/iterations.h"

#include "lib/base/util.h"
#include "lib/formats/recording/latency.h"
#include "lib/formats/recording/stream.h"

/* So many records in each epoch, and the allowance besides while it lasts. */
#define EPOCH_RECORDS 128
#define ALLOWANCE 100000

static int earlier_end(const void *a, const void *b)
{
	return COMPARE(((const struct iteration *)a)->end_ns,
		       ((const struct iteration *)b)->end_ns);
}

static void sort(struct iterations *iterations)
{
	for (size_t i = 1; i < iterations->list.n; i++) {
		if (earlier_end(&iterations->list.at[i - 1], &iterations->list.at[i]) > 0) {
			vec_sort(&iterations->list, earlier_end);
			return;
		}
	}
}

static void write_histogram(const uint32_t counts[LATENCY_BUCKETS], int64_t end_ns,
			    struct stream *stream)
{
	for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
		struct record_latency latency = latency_bucket(i);

		latency.count = counts[i];
		latency.end_ns = end_ns;
		if (counts[i])
			stream_put(stream,
				   &(struct record){ .kind = RECORD_LATENCY, .latency = latency });
	}
}

static int64_t latency_of(const struct iteration *iteration)
{
	return without_overhead(iteration->end_ns - iteration->start_ns, iteration->overhead_ns);
}

static void add_to_group(struct record_iteration *group, const struct iteration *iteration)
{
	if (!group->count++ || iteration->start_ns < group->start_ns)
		group->start_ns = iteration->start_ns;
	group->thread =
		group->count == 1 || group->thread == iteration->thread ? iteration->thread : 0;
	group->site = group->count == 1 || group->site == iteration->site ? iteration->site : 0;
	group->end_ns = iteration->end_ns;
	group->total_ns += iteration->end_ns - iteration->start_ns;
	group->overhead_ns += iteration->overhead_ns;
	if (latency_of(iteration) > group->max_ns)
		group->max_ns = latency_of(iteration);
}

static size_t choose_group_size(struct iterations *iterations)
{
	size_t count = iterations->list.n;

	if (count <= EPOCH_RECORDS)
		return 1;
	if (iterations->spent + count > ALLOWANCE)
		return (count + EPOCH_RECORDS - 1) / EPOCH_RECORDS;
	iterations->spent += count;
	return 1;
}

void iterations_write(struct iterations *iterations, struct stream *stream)
{
	size_t count = iterations->list.n, size = choose_group_size(iterations);
	uint32_t histogram[LATENCY_BUCKETS] = { 0 };
	struct record record = { .kind = RECORD_ITERATION };

	sort(iterations);
	for (size_t first = 0; first < count; first += size) {
		const struct iteration *at = iterations->list.at + first;
		size_t members = count - first < size ? count - first : size;

		record.iteration =
			(struct record_iteration){ .index = iterations->next_index + at->missed,
						   .kind = iterations->kind };
		for (; at < iterations->list.at + first + members; at++) {
			iterations->next_index += at->missed + 1;
			if (at->kept)
				at->kept->index = iterations->next_index - 1;
			add_to_group(&record.iteration, at);
			histogram[latency_bucket_of(latency_of(at))] += members > 1;
		}
		stream_put(stream, &record);
	}
	if (size > 1)
		write_histogram(histogram, record.iteration.end_ns, stream);
	iterations->list.n = 0;
}
