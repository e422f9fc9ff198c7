/*
 * A thread rests in calls that wait for its next piece of work, and takes turns between them. A
 * freeze is a long turn, or a long wait that is no rest. What is usual for a thread is known only
 * at the end, so candidates are collected first and judged then.
 */
#include <sys/param.h>
#include <sys/wait.h>

#include "lib/analysis/freezes/freezes.h"
#include "lib/analysis/waits/model.h"
#include "lib/base/hashmap.h"

#define UNUSUAL 10 /* times what is usual */
#define TURNS_LEAST 5

enum purpose {
	PURPOSE_WORK,
	PURPOSE_HINDRANCE, /* a lock, output or a disk: never a rest */
	PURPOSE_REST,      /* only ever waits for work */
	PURPOSE_EITHER,    /* a rest, unless the thread seldom waits there */
};

struct watch {
	const struct thread *thread;
	double rests, turns_ns;
	int64_t rested_ns; /* when its last rest ended; 0 if that is unknown */
	int64_t seen_ns;   /* the end of its last epoch */

	struct stay_in_epoch {
		bool used, has_wait;
		double calls, rest_ns, longest_ns;
		const struct site *site; /* with the most time */
		int64_t call_ns;         /* the longest call there */
	} epoch, last;
	int64_t silent_ns; /* since when it has begun no call */
	bool hung;
};

struct candidate {
	struct watch *watch;
	const struct site *site; /* NULL for a turn */
	enum purpose purpose;
	int64_t start_ns, end_ns;
	bool open;
};

struct detector {
	int64_t least_ns;
	int64_t end_ns; /* of the epoch */
	bool in_gap;
	VEC(struct watch *) watches; /* by the index of their thread; NULL where it has none */
	VEC(struct watch *) stirred; /* in this epoch */
	VEC(uint8_t) purposes;       /* by the index of a site; plus 1 */
	struct index *rests;         /* a double for each watch and site */
	VEC(struct candidate) candidates;
};

static enum purpose purpose_by_name(const struct edge *edge)
{
	if (!edge || !edge->wait_kind)
		return PURPOSE_WORK;
	if (edge->wait_kind == WAIT_LOCK)
		return PURPOSE_HINDRANCE;
	if (edge->wait_kind == WAIT_JOIN ||
	    name_matches(edge->symbol, GLOBS("*poll*", "*select", "accept*", "pause", "sig*")))
		return PURPOSE_REST;
	if (edge->wait_kind == WAIT_IO &&
	    !name_matches(edge->symbol,
			  GLOBS("read*", "__read*", "*_read", "*recv*", "*rcv", "*receive")))
		return PURPOSE_HINDRANCE;
	return PURPOSE_EITHER;
}

static enum purpose purpose_of(struct detector *d, const struct site *site)
{
	while (d->purposes.n <= site->index)
		vec_add(&d->purposes);
	if (!d->purposes.at[site->index])
		d->purposes.at[site->index] = purpose_by_name(site->edge) + 1;
	return d->purposes.at[site->index] - 1;
}

static struct watch *watch_of(struct detector *d, const struct thread *thread)
{
	while (d->watches.n <= thread->index)
		vec_add(&d->watches);

	struct watch **watch = &d->watches.at[thread->index];

	if (!*watch) {
		*watch = NEW(struct watch);
		(*watch)->thread = thread;
	}
	if (!(*watch)->epoch.used)
		*vec_add(&d->stirred) = *watch;
	(*watch)->epoch.used = true;
	return *watch;
}

static double *rests_at(struct detector *d, const struct watch *watch, const struct site *site)
{
	void **slot = index_pair_slot(&d->rests, watch, site);

	return *slot = *slot ?: NEW(double);
}

static double between(int64_t start_ns, int64_t end_ns)
{
	return (double)end_ns - (double)start_ns;
}

static int64_t shifted(int64_t time_ns, double by_ns)
{
	return (int64_t)fmax(0, fmin((double)time_ns + by_ns, 0x1p62));
}

static void propose(struct detector *d, struct candidate candidate)
{
	if (between(candidate.start_ns, candidate.end_ns) >= (double)d->least_ns)
		*vec_add(&d->candidates) = candidate;
}

static void note_rest(struct detector *d, struct watch *watch, int64_t start_ns, int64_t end_ns)
{
	if (watch->rested_ns && start_ns > watch->rested_ns) {
		watch->turns_ns += between(watch->rested_ns, start_ns);
		propose(d, (struct candidate){ watch, .start_ns = watch->rested_ns,
					       .end_ns = start_ns });
	}
	watch->rested_ns = MAX(watch->rested_ns, end_ns);
}

static void close_epoch(struct detector *d)
{
	profile_each(watch, &d->stirred) {
		/* Its rests were too short to be kept singly, or have not ended. */
		if (watch->epoch.rest_ns > 0 && !watch->epoch.has_wait)
			note_rest(d, watch, shifted(d->end_ns, -watch->epoch.rest_ns), d->end_ns);
		if (watch->epoch.calls > 0 || !watch->silent_ns)
			watch->silent_ns = d->end_ns;
		if (watch->epoch.site)
			watch->last = watch->epoch;
		watch->seen_ns = d->end_ns;
		watch->epoch = (struct stay_in_epoch){ 0 };
	}
	d->stirred.n = 0;
	if (!d->in_gap)
		return;
	vec_each(watch, &d->watches)
		if (*watch)
			(*watch)->rested_ns = (*watch)->silent_ns = 0;
}

/* A turn that a pause cuts short has lasted at least until then. */
static void begin_gap(struct detector *d, int64_t start_ns)
{
	vec_each(watch, &d->watches)
		if (*watch && (*watch)->seen_ns == start_ns && !(*watch)->thread->end_ns)
			note_rest(d, *watch, start_ns, start_ns);
}

static void add_usage(struct detector *d, const struct usage *usage)
{
	const struct call_figures *sum = &usage->sum;
	const struct site *site = usage->site;
	struct watch *watch = watch_of(d, usage->thread);
	double calls = site->flags & SITE_INFERRED ? sum->blocks : sum->count;

	watch->epoch.calls += calls;
	if (sum->context_ns > watch->epoch.longest_ns) {
		watch->epoch.longest_ns = sum->context_ns;
		watch->epoch.site = site;
		watch->epoch.call_ns = (int64_t)fmin(sum->max_ns, 0x1p62);
	}
	if (d->in_gap)
		return;
	/* Without a shim, a thread rests whenever it blocks. */
	if (site->flags & SITE_UNSEEN) {
		watch->rests += sum->blocks;
		watch->epoch.rest_ns += sum->blocked_ns;
	} else if (purpose_of(d, site) >= PURPOSE_REST) {
		watch->rests += calls;
		*rests_at(d, watch, site) += calls;
		watch->epoch.rest_ns += fmax(sum->context_ns, 0);
	}
}

static void take_single(struct detector *d, struct candidate wait)
{
	if (wait.purpose >= PURPOSE_REST || (wait.site->flags & SITE_UNSEEN)) {
		note_rest(d, wait.watch, wait.start_ns, wait.end_ns);
		wait.watch->epoch.has_wait = true;
	}
	if (wait.purpose != PURPOSE_WORK)
		propose(d, wait);
}

static enum purpose purpose_of_uncalled(const struct wait *wait)
{
	if (wait->uninterruptible || wait->kind == WAIT_FILE || wait->kind == WAIT_FAULT)
		return PURPOSE_HINDRANCE;
	if (!(wait->site->flags & SITE_UNSEEN))
		return PURPOSE_WORK;
	return wait->kind == WAIT_SLEEP ? PURPOSE_EITHER : PURPOSE_REST;
}

static void add_wait(struct detector *d, const struct wait *wait)
{
	struct candidate candidate = { watch_of(d, wait->thread), wait->site,
				       purpose_of(d, wait->site), wait->start_ns,
				       .end_ns =
					       shifted(wait->start_ns, (double)wait->duration_ns) };

	if (wait->count > 0 ||
	    (!wait->called && (wait->kind == WAIT_PREEMPTED || candidate.purpose)))
		return;
	if (!wait->called)
		candidate.purpose = purpose_of_uncalled(wait);
	if (!wait->called && candidate.purpose == PURPOSE_EITHER)
		++*rests_at(d, candidate.watch, wait->site);
	take_single(d, candidate);
}

static void add_interval(struct detector *d, const struct interval *interval)
{
	d->end_ns = interval->end_ns;
	d->in_gap = interval->paused_ns > 0 || interval->folded;
	if (d->in_gap)
		begin_gap(d, interval->start_ns);
	vec_each(usage, &interval->usages)
		add_usage(d, usage);
	vec_each(wait, &interval->waits)
		add_wait(d, wait);
	close_epoch(d);
}

/* Only another thread can end it. */
static bool waits_for_good(const struct site *site)
{
	return site->edge && site->edge->wait_kind && site->edge->wait_kind < WAIT_IO &&
	       !name_matches(site->edge->symbol,
			     GLOBS("*timed*", "*clock*", "wait*", "system", "pclose"));
}

static bool was_cut_off(const struct run *run)
{
	return !run->complete || run->end.ending == ENDING_LEFT_RUNNING ||
	       WIFSIGNALED((int)run->end.status);
}

static bool lasts_to_end(const struct detector *d, const struct watch *watch, const struct run *run)
{
	return !watch->thread->end_ns ||
	       between(watch->thread->end_ns, run->end_ns) < (double)d->least_ns;
}

/* Proposes what each thread was still in. If nothing can end any of it, the program has hung. */
static void add_unended(struct detector *d, const struct run *run, size_t number)
{
	size_t first = d->candidates.n;
	bool hung = true;

	vec_each(at, &d->watches) {
		struct watch *watch = *at;

		if (!watch || watch->thread->run != number || !lasts_to_end(d, watch, run))
			continue;
		const struct site *site = watch->last.site;
		struct candidate last = { watch, .start_ns = watch->rested_ns,
					  .end_ns = watch->seen_ns, .open = true };

		if (last.start_ns)
			propose(d, last);
		watch->turns_ns += last.start_ns ? fmax(0, between(last.start_ns, last.end_ns)) : 0;
		hung &= site && waits_for_good(site) && watch->last.call_ns >= d->least_ns;
		if (!site || !watch->silent_ns || !purpose_of(d, site))
			continue;
		last.site = site;
		last.purpose = purpose_of(d, site);
		last.start_ns = shifted(last.end_ns, -(double)watch->last.call_ns);
		if (between(watch->silent_ns, last.end_ns) > 0)
			propose(d, last);
	}
	for (size_t i = first; hung && i < d->candidates.n; i++)
		d->candidates.at[i].watch->hung = true;
}

static bool is_freeze(struct detector *d, const struct candidate *c)
{
	const struct watch *watch = c->watch;
	double ns = between(c->start_ns, c->end_ns);

	if (!c->site)
		return watch->rests >= TURNS_LEAST &&
		       ns >= UNUSUAL * (watch->turns_ns - ns) / watch->rests;
	if (c->purpose == PURPOSE_EITHER && watch->rests > UNUSUAL * *rests_at(d, watch, c->site))
		return true;
	return c->purpose == PURPOSE_HINDRANCE || (c->open && watch->hung);
}

static int by_start(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(a->watch->thread->run, b->watch->thread->run)
		       ?: COMPARE(a->start_ns, b->start_ns);
}

static bool has_frozen(const struct freeze *freeze, size_t thread)
{
	vec_each(index, &freeze->frozen)
		if (*index == thread)
			return true;
	return false;
}

static bool belongs_to(const struct freeze *freeze, const struct candidate *c)
{
	double shared = between(c->start_ns, MIN(c->end_ns, freeze->end_ns));
	double longer =
		fmax(between(freeze->start_ns, freeze->end_ns), between(c->start_ns, c->end_ns));

	return freeze->run == c->watch->thread->run && shared > 0 &&
	       (2 * shared >= longer || (freeze->open && c->open) ||
		has_frozen(freeze, c->watch->thread->index));
}

/* The freezes of several threads at one time are one. */
static void add_to_freezes(struct freezes *out, const struct candidate *c)
{
	const struct thread *thread = c->watch->thread;
	struct freeze *freeze = NULL;

	for (size_t i = out->list.n; !freeze && i-- > 0 && out->list.n - i <= FREEZES_DESCRIBED;)
		if (belongs_to(&out->list.at[i], c))
			freeze = &out->list.at[i];
	if (!freeze) {
		freeze = vec_add(&out->list);
		*freeze = (struct freeze){ thread->run, .start_ns = c->start_ns };
	}
	freeze->end_ns = MAX(freeze->end_ns, c->end_ns);
	freeze->open |= c->open;
	if (!has_frozen(freeze, thread->index))
		*vec_add(&freeze->frozen) = thread->index;
}

static void detector_release(struct detector *d)
{
	vec_each(watch, &d->watches)
		free(*watch);
	vec_free(&d->watches);
	vec_free(&d->stirred);
	vec_free(&d->purposes);
	vec_free(&d->candidates);
	index_free(&d->rests, free);
}

void freezes_detect(int64_t least_ns, struct freezes *out)
{
	CLEANUP(detector_release) struct detector d = { .least_ns = least_ns };

	each_interval(interval, run, out->profile) add_interval(&d, interval);
	for (size_t i = 0; i < out->profile->runs.n; i++)
		if (was_cut_off(out->profile->runs.at[i]))
			add_unended(&d, out->profile->runs.at[i], i);
	vec_sort(&d.candidates, by_start);
	vec_each(candidate, &d.candidates)
		if (is_freeze(&d, candidate))
			add_to_freezes(out, candidate);
}
