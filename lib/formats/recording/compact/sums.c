#include <math.h>
#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/recording/compact/parts.h"
#include "lib/formats/recording/stream.h"

#define FIRST_FIELD offsetof(struct record, fact)
#define FIELDS ((sizeof(struct record) - FIRST_FIELD) / sizeof(int64_t))

/*
 * A letter for each field of a kind: part of the key (k), summed (+), the greatest (>), the least
 * (<), or the root of the mean square over the count two fields before (r). Strings come last, and
 * are part of the key.
 */
static const char *const recipes[RECORD_KINDS] = {
	[RECORD_CALLS] = "kk++++++>+++",
	[RECORD_OFF_CPU] = "kk++++",
	[RECORD_WAKES] = "kkkkkkk++++>",
	[RECORD_SYSCALLS] = "kkk++++>",
	[RECORD_ITERATION] = "k<+<>+>kk+",
	[RECORD_LATENCY] = "kk+>",
	[RECORD_SAMPLES] = "kkkkk++r",
	[RECORD_WAIT_SUM] = "kkk+kkkk>k+kkkkkkkkk",
	[RECORD_OPERATION] = "kkkkkkk+<>+>++++kkk",
};

_Static_assert(sizeof(struct record_operation) == 19 * sizeof(int64_t), "see recipes");
_Static_assert(sizeof(struct record_calls) == 12 * sizeof(int64_t), "see recipes");
_Static_assert(sizeof(struct record_off_cpu) == 6 * sizeof(int64_t), "see recipes");
_Static_assert(sizeof(struct record_wakes) == 12 * sizeof(int64_t), "see recipes");
_Static_assert(sizeof(struct record_syscalls) == 8 * sizeof(int64_t), "see recipes");
_Static_assert(sizeof(struct record_wait) == 20 * sizeof(int64_t), "see recipes");
_Static_assert(sizeof(struct record_iteration) == 10 * sizeof(int64_t), "see recipes");
_Static_assert(sizeof(struct record_latency) == 4 * sizeof(int64_t), "see recipes");

static int64_t pooled_root(double root, double count, double other_root, double other_count)
{
	double all = count + other_count;

	return all > 0 ? llround(sqrt(
				 (root * root * count + other_root * other_root * other_count) /
				 all))
		       : 0;
}

static void combine(struct record *into, const int64_t from[FIELDS])
{
	const char *recipe = recipes[into->kind];
	int64_t sum[FIELDS];

	memcpy(sum, (char *)into + FIRST_FIELD, sizeof(sum));
	for (size_t i = 0; recipe[i]; i++) {
		if (recipe[i] == '+')
			sum[i] += from[i];
		else if (recipe[i] == '>')
			sum[i] = MAX(sum[i], from[i]);
		else if (recipe[i] == '<')
			sum[i] = MIN(sum[i], from[i]);
		else if (recipe[i] == 'r')
			sum[i] = pooled_root((double)sum[i], (double)(sum[i - 2] - from[i - 2]),
					     (double)from[i], (double)from[i - 2]);
	}
	memcpy((char *)into + FIRST_FIELD, sum, sizeof(sum));
}

void sums_add(struct sums *sums, const struct record *row)
{
	const char *recipe = recipes[row->kind];
	const char *name = row->kind == RECORD_SAMPLES ? row->samples.name : "";
	size_t keys = 0, length = strlen(name);
	int64_t fields[FIELDS];
	CLEANUP(freep) int64_t *key = mem_resize(NULL, FIELDS + 1 + length, sizeof(*key));

	memcpy(fields, (const char *)row + FIRST_FIELD, sizeof(fields));
	key[keys++] = row->kind;
	for (size_t i = 0; recipe[i]; i++)
		if (recipe[i] == 'k')
			key[keys++] = fields[i];
	memcpy(key + keys, name, length + 1);

	void **slot = index_slot(&sums->index, key, keys * sizeof(*key) + length);

	if (*slot) {
		combine(*slot, fields);
		return;
	}
	struct record *first = mem_zeroed(1, sizeof(*first) + length + 1);

	*first = *row;
	if (row->kind == RECORD_SAMPLES)
		first->samples.name = memcpy(first + 1, name, length + 1);
	*slot = *vec_add(&sums->rows) = first;
}

static int by_kind_and_thread(const void *left, const void *right)
{
	const struct record *a = *(struct record *const *)left, *b = *(struct record *const *)right;

	return COMPARE(a->kind, b->kind)
		       ?: COMPARE(a->calls.thread, b->calls.thread)
		       ?: COMPARE(a->calls.site, b->calls.site);
}

void sums_write(struct sums *sums, struct stream *stream)
{
	vec_sort(&sums->rows, by_kind_and_thread);
	for (size_t i = 0; i < sums->rows.n; i++)
		stream_put(stream, sums->rows.at[i]);
}

void sums_release(struct sums *sums)
{
	index_free(&sums->index, free);
	vec_free(&sums->rows);
}
