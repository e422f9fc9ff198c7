#include "lib/analysis/requests/requests.h"

/* Of each power of two of latency, so many are held; of the next as many, one in two; and so on. */
#define HELD_IN_FULL 8192

static void on_iteration(void *context, const struct thread *thread,
			 const struct record_iteration *iteration)
{
	struct requests *requests = context;

	(void)thread;
	requests->count += (double)iteration->count;
	requests->total_ns += (double)iteration->total_ns;
	requests->max_ns = fmax(requests->max_ns, (double)iteration->max_ns);
	if (iteration->count == 1)
		distribution_add(&requests->latencies, (double)iteration->total_ns, 1);
}

static void on_latency(void *context, const struct record_latency *bucket)
{
	struct requests *requests = context;

	distribution_add(&requests->latencies,
			 (double)bucket->low_ns + ((double)bucket->width_ns - 1) / 2,
			 (double)bucket->count);
	requests->latencies.rounded = requests->mixed_threads = true;
}

/* Memory then grows with the logarithm of a recording's length. 0: leave this one out. */
static double thinning(struct requests *requests, int64_t duration_ns)
{
	size_t *seen = &requests->seen[63 - __builtin_clzll(duration_ns | 1)];
	size_t stride = 1 + (*seen)++ / HELD_IN_FULL;

	return *seen % stride ? 0 : (double)stride;
}

static void add_parts(struct requests *requests, struct kept_request *kept, const struct span *span)
{
	kept->first_part = requests->parts.n;
	kept->parts = span->rows.n;
	vec_each(row, &span->rows) {
		const struct record_span_calls *sums = &row->record;
		double self_ns = (double)sums->context_ns + (double)sums->estimated_ns -
				 (double)sums->overhead_ns;

		*vec_add(&requests->parts) = (struct request_part){
			.site = row->site,
			.running_ns = (float)(self_ns - (double)sums->blocked_ns -
					      (double)sums->preempted_ns),
			.blocked_ns = (float)sums->blocked_ns,
			.preempted_ns = (float)sums->preempted_ns,
		};
	}
}

static void add_legs(struct requests *requests, struct kept_request *kept, const struct span *span)
{
	double covered_to = (double)span->record.start_ns;

	kept->first_leg = requests->legs.n;
	vec_each(step, &span->steps) {
		if (step->kind != STEP_LEG)
			continue;
		*vec_add(&requests->legs) =
			(struct leg){ step->thread->index, step->start_ns, step->end_ns };
		kept->legs++;
		kept->queued_ns += fmax(0, (double)step->start_ns - covered_to);
		covered_to = fmax(covered_to, (double)step->end_ns);
	}
	kept->queued_ns += fmax(0, (double)span->record.start_ns +
					   (double)span->record.duration_ns - covered_to);
}

static void consider_showing(struct requests *requests, const struct span *span)
{
	struct span *shown = &requests->shown;

	if (requests->shown_index == REQUEST_SLOWEST
		    ? shown->thread && shown->record.duration_ns >= span->record.duration_ns
		    : shown->thread || span->record.index != requests->shown_index)
		return;
	shown->record = span->record;
	shown->thread = span->thread;
	shown->rows.n = shown->steps.n = 0;
	vec_each(row, &span->rows)
		*vec_add(&shown->rows) = *row;
	vec_each(step, &span->steps)
		*vec_add(&shown->steps) = *step;
}

static void on_span(void *context, const struct span *span)
{
	struct requests *requests = context;

	if (span->record.flags & (SPAN_FOCUS | SPAN_BARE))
		return;
	if (requests->wants_shown)
		consider_showing(requests, span);

	double stride = thinning(requests, span->record.duration_ns);

	if (stride == 0)
		return;

	struct kept_request *kept = vec_add(&requests->kept);

	kept->thread = span->thread;
	kept->record = span->record;
	kept->weight = stride * (double)span->record.weight;
	add_parts(requests, kept, span);
	add_legs(requests, kept, span);
}

struct observer requests_observer(struct requests *requests)
{
	return (struct observer){ .context = requests,
				  .iteration = on_iteration,
				  .latency = on_latency,
				  .span = on_span };
}

void requests_release(struct requests *requests)
{
	distribution_release(&requests->latencies);
	vec_free(&requests->kept);
	vec_free(&requests->parts);
	vec_free(&requests->legs);
	vec_free(&requests->shown.rows);
	vec_free(&requests->shown.steps);
}
