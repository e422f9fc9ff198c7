#include "sampler/requests/kept.h"

#include "lib/base/util.h"
#include "sampler/run.h"

#define KEPT_IN_FULL 256 /* of each octave; of the next as many, one in two; and so on */
#define HALF_LIFE_NS (30 * NS_PER_S)

#define MAX_STEPS 4096
#define MAX_COMMON_STEPS 512

int64_t lottery_draw(struct lottery *lottery, int64_t end_ns, int64_t duration_ns)
{
	if (end_ns - lottery->halved_ns > HALF_LIFE_NS) {
		lottery->halved_ns = end_ns;
		lottery->longest_ns /= 2;
		for (size_t i = 0; i < OCTAVES; i++)
			lottery->seen[i] /= 2;
	}
	uint64_t seen = lottery->seen[63 - __builtin_clzll(duration_ns | 1)]++;
	int64_t weight = 1 + (int64_t)(seen / KEPT_IN_FULL);

	/* By a margin, or a program that slows steadily would have every span kept. */
	if (duration_ns > lottery->longest_ns + lottery->longest_ns / 1024) {
		lottery->longest_ns = duration_ns;
		return 1;
	}
	return nrand48(lottery->random) % weight ? 0 : weight;
}

static void add_rows(struct kept *kept, const struct timebase *time, const struct detail *detail)
{
	vec_each(from, &detail->rows) {
		struct record_span_calls row = *from;
		int64_t *times[] = { &row.total_ns,    &row.context_ns, &row.estimated_ns,
				     &row.overhead_ns, &row.max_ns,     &row.blocked_ns,
				     &row.preempted_ns };

		for (size_t i = 0; i < ARRAY_SIZE(times); i++)
			*times[i] = timebase_span(time, *times[i]);
		*vec_add(&kept->rows) = row;
	}
}

/* Both ends are rounded alike, so a step that was within another stays so. */
static void add_step(struct kept *kept, const struct timebase *time, struct record_step step,
		     uint64_t start)
{
	int64_t from = (int64_t)(step.offset_ns - start);

	step.offset_ns = timebase_span(time, from);
	step.duration_ns = timebase_span(time, from + step.duration_ns) - step.offset_ns;
	*vec_add(&kept->steps) = step;
}

static int earlier_step(const void *first, const void *second)
{
	const struct record_step *a = first, *b = second;

	return COMPARE(a->offset_ns, b->offset_ns)
		       ?: COMPARE(b->kind == STEP_LEG, a->kind == STEP_LEG)
		       ?: COMPARE(b->duration_ns, a->duration_ns)
		       ?: COMPARE(a->kind, b->kind);
}

struct kept *kept_add(kept_list *list, struct run *run, const struct record_span *span,
		      uint64_t start, struct detail *const *details, size_t count)
{
	struct kept *kept = *vec_add(list) = NEW(struct kept);

	kept->span = *span;
	kept->span.flags |= count ? 0 : SPAN_BARE;
	for (size_t i = 0; i < count; i++) {
		struct detail *detail = details[i];

		detail_fold(detail, run);
		add_rows(kept, run->time, detail);
		vec_each(step, &detail->steps)
			add_step(kept, run->time, *step, start);
		kept->span.flags |= detail->thinned ? SPAN_THINNED : 0;
	}
	if (steps_thin(&kept->steps, span->weight > 1 ? MAX_COMMON_STEPS : MAX_STEPS))
		kept->span.flags |= SPAN_THINNED;
	for (size_t i = 0; i < count && !(span->flags & SPAN_FOCUS); i++)
		add_step(kept, run->time,
			 (struct record_step){
				 .thread = details[i]->thread,
				 .kind = STEP_LEG,
				 .offset_ns = (int64_t)details[i]->start,
				 .duration_ns = (int64_t)(details[i]->end - details[i]->start) },
			 start);
	vec_sort(&kept->steps, earlier_step);
	return kept;
}

void kept_write(kept_list *list, struct run *run)
{
	vec_each(at, list) {
		struct kept *kept = *at;

		stream_put(run->stream,
			   &(struct record){ .kind = RECORD_SPAN, .span = kept->span });
		vec_each(row, &kept->rows)
			stream_put(run->stream, &(struct record){ .kind = RECORD_SPAN_CALLS,
								  .span_calls = *row });
		vec_each(step, &kept->steps)
			stream_put(run->stream,
				   &(struct record){ .kind = RECORD_STEP, .step = *step });
		vec_free(&kept->rows);
		vec_free(&kept->steps);
		free(kept);
	}
	list->n = 0;
}
