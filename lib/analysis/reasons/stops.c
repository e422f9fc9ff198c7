#include "lib/analysis/reasons/stops.h"

#include "lib/analysis/hot/paths.h"
#include "lib/base/bisect.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"

/* Times are from the start of the run. */
struct stop {
	double start, end;
	int64_t pid;
	double weight;
	const struct thread *waker;
};

typedef VEC(struct stop) stop_list;

double stops_weight(const struct profile *profile, const struct run *run,
		    const struct thread *thread, int64_t time_ns)
{
	const struct span_choice *spans = profile->selection.spans;

	if (!thread->selected || !time_in_range(run, time_ns))
		return 0;
	return (spans ? spans->weight_at(thread, time_ns, spans->context) : 1) /
	       (double)profile->selected_runs;
}

static double run_time(const struct run *run, int64_t ns)
{
	return (double)ns - (double)run->start.start_ns;
}

static struct stop stop_of_wait(const struct profile *profile, const struct run *run,
				const struct wait *wait)
{
	double start = run_time(run, wait->start_ns);
	int64_t middle_ns = add_saturating(wait->start_ns, wait->duration_ns / 2);

	return (struct stop){ start, start + (double)wait->duration_ns, wait->thread->pid,
			      stops_weight(profile, run, wait->thread, middle_ns),
			      wait->waker.thread };
}

static int by_process_and_start(const void *first, const void *second)
{
	const struct stop *a = first, *b = second;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->start, b->start);
}

/* Leaves the stops of each process apart and in order. */
static void join_stops(stop_list *stops)
{
	size_t kept = 0;

	vec_sort(stops, by_process_and_start);
	vec_each(stop, stops) {
		struct stop *last = kept ? &stops->at[kept - 1] : NULL;

		if (last && last->pid == stop->pid && stop->start <= last->end)
			last->end = fmax(last->end, stop->end);
		else
			stops->at[kept++] = *stop;
	}
	stops->n = kept;
}

/* A thread's samples in a row are one pause, however long it was kept from the CPU between them. */
static void add_sampled_pause(const struct profile *profile, const struct run *run,
			      const struct sample *sample, double *pausing, struct conduct *out)
{
	double *ns = &pausing[sample->thread->index];
	double own_ns = sample_weight(sample) * profile->ns_per_weight;
	double weight = stops_weight(profile, run, sample->thread, sample->time_ns);

	if (sample_role(sample) != ROLE_PAUSE || weight == 0) {
		*ns = 0;
		return;
	}
	*ns += own_ns;
	out->paused_ns += weight * own_ns;
	out->longest_pause_ns = fmax(out->longest_pause_ns, *ns);
}

void stops_for_collector(const struct profile *profile, struct conduct *out)
{
	CLEANUP(freep) double *pausing = mem_zeroed(profile->threads.n + 1, sizeof(*pausing));
	stop_list stops = { 0 };

	profile_each(run, &profile->selected) {
		stops.n = 0;
		vec_each(interval, &run->timeline->intervals) {
			vec_each(sample, &interval->samples)
				if (sample->main && profile->has_time)
					add_sampled_pause(profile, run, sample, pausing, out);
			vec_each(wait, &interval->waits)
				if (wait->count == 0 && wait->kind != WAIT_PREEMPTED &&
				    !wait->thread->role &&
				    role_of_wait(wait->site, wait->stack) == ROLE_PAUSE &&
				    stop_of_wait(profile, run, wait).weight > 0)
					*vec_add(&stops) = stop_of_wait(profile, run, wait);
		}
		/* Each request has its own pause; a run has one, however many threads stop. */
		if (!profile->selection.spans)
			join_stops(&stops);
		vec_each(stop, &stops) {
			out->paused_ns += stop->weight * (stop->end - stop->start);
			out->longest_pause_ns =
				fmax(out->longest_pause_ns, stop->end - stop->start);
		}
	}
	vec_free(&stops);
}

struct contest {
	stop_list waits, releases;
	struct index *lines; /* a double: the samples of each that held the lock */
	double samples, most;
	spot_list path;
};

static void gather_gil_waits(const struct profile *profile, const struct run *run,
			     struct contest *contest)
{
	contest->waits.n = contest->releases.n = 0;
	vec_each(interval, &run->timeline->intervals) {
		vec_each(wait, &interval->waits) {
			if (wait->site->role != ROLE_GIL || !wait->called || wait->count > 0)
				continue;

			struct stop stop = stop_of_wait(profile, run, wait);

			if (stop.weight > 0)
				*vec_add(&contest->waits) = stop;
			stop.start = run_time(run, wait->wake_ns);
			if (stop.waker && strstr(wait->site->edge->symbol, "timed"))
				*vec_add(&contest->releases) = stop;
		}
	}
	join_stops(&contest->waits);
	vec_sort(&contest->releases, by_process_and_start);
}

/* Others may run C code without it. The thread that has it is the next to release it. */
static bool holds_gil_against_others(const struct contest *contest, const struct run *run,
				     const struct sample *sample)
{
	const struct stop now = { run_time(run, sample->time_ns), .pid = sample->thread->pid };
	size_t begun = bisect(&contest->waits, &now, by_process_and_start);
	size_t next = bisect(&contest->releases, &now, by_process_and_start);

	return begun && contest->waits.at[begun - 1].pid == now.pid &&
	       contest->waits.at[begun - 1].end > now.start && next < contest->releases.n &&
	       contest->releases.at[next].waker == sample->thread;
}

static void vote_for_holder(struct contest *contest, const struct sample *sample,
			    struct conduct *out)
{
	path_of_charge(&(struct charge){ .stack = sample->stack, .placed = true }, &contest->path);

	const struct spot *own = path_own_spot(&contest->path);

	contest->samples += sample_weight(sample);
	if (!own)
		return;

	const uintptr_t key[] = { (uintptr_t)own->function, own->line };
	void **slot = index_slot(&contest->lines, key, sizeof(key));
	double *votes = *slot = *slot ?: NEW(double);

	*votes += sample_weight(sample);
	if (*votes > contest->most) {
		contest->most = *votes;
		out->gil_holder = sample->stack;
	}
}

static void name_waiters(const struct profile *profile, double *waited_ns, struct conduct *out)
{
	profile_each(thread, &profile->threads)
		out->gil_waiters += waited_ns[thread->index] > 0;
	out->gil_waiters = (size_t)ceil((double)out->gil_waiters / (double)profile->selected_runs);
	for (size_t i = 0; i < CONDUCT_THREADS && i < out->gil_waiters; i++) {
		const struct thread **longest = &out->longest_waiters[i];

		profile_each(thread, &profile->threads)
			if (waited_ns[thread->index] >
				    (*longest ? waited_ns[(*longest)->index] : 0) &&
			    (!i || thread->run == out->longest_waiters[0]->run))
				*longest = thread;
		if (!*longest)
			break;
		waited_ns[(*longest)->index] = 0;
	}
}

void stops_for_gil(const struct profile *profile, struct conduct *out)
{
	CLEANUP(freep) double *waited_ns = mem_zeroed(profile->threads.n + 1, sizeof(*waited_ns));
	struct contest contest = { 0 };

	vec_each(charge, &profile->charges) {
		if (charge->state == BLOCKED && charge_role(charge) == ROLE_GIL) {
			waited_ns[charge->thread->index] += charge->ns;
			out->gil_ns += charge->ns;
		}
	}
	name_waiters(profile, waited_ns, out);
	profile_each(run, &profile->selected) {
		gather_gil_waits(profile, run, &contest);
		vec_each(interval, &run->timeline->intervals)
			vec_each(sample, &interval->samples)
				if (sample->main && holds_gil_against_others(&contest, run, sample))
					vote_for_holder(&contest, sample, out);
	}
	out->holder_share = contest.samples > 0 ? contest.most / contest.samples : 0;
	vec_free(&contest.waits);
	vec_free(&contest.releases);
	vec_free(&contest.path);
	index_free(&contest.lines, free);
}
