#include "sampler/threads/rows.h"

#include "lib/formats/recording/stream.h"

void rows_add(struct rows *rows, const struct record_calls *change, int sign)
{
	if (!change->site)
		return;
	while (rows->place.n <= (size_t)change->site)
		vec_add(&rows->place);
	uint32_t *place = &rows->place.at[change->site];

	if (!*place) {
		vec_add(&rows->list)->site = change->site;
		*place = rows->list.n;
	}
	struct record_calls *row = &rows->list.at[*place - 1];

	row->count += sign * change->count;
	row->timed += sign * change->timed;
	row->total_ns += sign * change->total_ns;
	row->context_ns += sign * change->context_ns;
	row->estimated_ns += sign * change->estimated_ns;
	row->overhead_ns += sign * change->overhead_ns;
	row->probes += sign * change->probes;
	row->represented += sign * change->represented;
	row->open += sign * change->open;
	if (sign > 0 && change->max_ns > row->max_ns)
		row->max_ns = change->max_ns;
}

static int by_site(const void *a, const void *b)
{
	return (int)(((const struct record_calls *)a)->site -
		     ((const struct record_calls *)b)->site);
}

void rows_assign(struct rows *rows, int64_t thread)
{
	vec_sort(&rows->list, by_site); /* so that epochs look alike, and compress */
	vec_each(row, &rows->list) {
		struct record_calls empty = { .site = row->site };

		rows->place.at[row->site] = 0;
		if (memcmp(row, &empty, sizeof(empty)) == 0)
			continue;
		row->thread = thread;
		*vec_add(&rows->ready) = (struct record){ .kind = RECORD_CALLS, .calls = *row };
	}
	rows->list.n = 0;
}

void rows_add_off_cpu(struct rows *rows, const struct record_off_cpu *row)
{
	*vec_add(&rows->ready) = (struct record){ .kind = RECORD_OFF_CPU, .off_cpu = *row };
}

void rows_write(struct rows *rows, struct stream *stream)
{
	vec_each(record, &rows->ready)
		stream_put(stream, record);
	rows->ready.n = 0;
}

void rows_free(struct rows *rows)
{
	vec_free(&rows->list);
	vec_free(&rows->place);
	vec_free(&rows->ready);
}
