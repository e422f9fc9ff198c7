#include "lib/analysis/requests/requests.h"

static void add_iteration(struct requests *requests, const struct record_iteration *iteration)
{
	double total_ns = (double)without_overhead(iteration->total_ns, iteration->overhead_ns);

	requests->count += (double)iteration->count;
	requests->total_ns += total_ns;
	requests->max_ns = fmax(requests->max_ns, (double)iteration->max_ns);
	if (iteration->count == 1)
		distribution_add(&requests->latencies, total_ns, 1);
}

static void add_latency(struct requests *requests, const struct record_latency *bucket)
{
	distribution_add(&requests->latencies,
			 (double)bucket->low_ns + ((double)bucket->width_ns - 1) / 2,
			 (double)bucket->count);
	requests->latencies.rounded = requests->mixed_threads = true;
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
			.calls = (float)sums->count,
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

static int64_t latency_of(const struct span *span)
{
	return without_overhead(span->record.duration_ns, span->record.overhead_ns);
}

static void add_span(struct requests *requests, const struct span *span)
{
	struct kept_request *kept = vec_add(&requests->kept);

	kept->thread = span->thread;
	kept->record = span->record;
	kept->record.duration_ns = latency_of(span);
	kept->weight = (double)span->record.weight;
	add_parts(requests, kept, span);
	add_legs(requests, kept, span);
}

void requests_init(struct requests *requests, const struct profile *profile)
{
	*requests = (struct requests){ 0 };
	profile_each(run, &profile->selected) {
		vec_each(iteration, &run->timeline->iterations)
			add_iteration(requests, &iteration->record);
		vec_each(bucket, &run->timeline->latencies)
			add_latency(requests, bucket);
		vec_each(span, &run->timeline->spans)
			if (span_is_whole_request(span))
				add_span(requests, span);
	}
}

const struct timeline *requests_timeline(const struct profile *profile)
{
	profile_each(run, &profile->selected)
		if (run->timeline->iterations.n)
			return run->timeline;
	return NULL;
}

bool requests_are_inferred(const struct profile *profile)
{
	const struct timeline *timeline = requests_timeline(profile);

	return timeline && timeline->iteration_kind == ITERATION_INFERRED;
}

const struct span *requests_find(const struct profile *profile, int64_t index)
{
	const struct span *found = NULL;

	profile_each(run, &profile->selected)
		vec_each(span, &run->timeline->spans)
			if (span_is_whole_request(span) &&
			    (index == REQUEST_SLOWEST
				     ? !found || latency_of(span) > latency_of(found)
				     : !found && span->record.index == index))
				found = span;
	return found;
}

void requests_release(struct requests *requests)
{
	distribution_release(&requests->latencies);
	vec_free(&requests->kept);
	vec_free(&requests->parts);
	vec_free(&requests->legs);
}
