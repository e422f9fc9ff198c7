/*
 * Joins the ends of each message and collective, which lie in different parts of a job. A call that
 * waits gets the thread that it waited for as its `lane`, and as `wake_ns` when that thread came.
 * First the hosts' clocks are moved apart as little as makes nothing arrive before it was sent.
 */
#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/load/loader.h"
#include "lib/profile/operations.h"

/* Of corrections, which pass from host to host. Clocks that drift would never settle. */
#define ROUNDS_MAX 16

struct clock {
	const struct job_part *anchor; /* NULL outside a job */
	int64_t raised_ns;
};

struct end {
	struct operation *operation;
	const struct run *run;
	struct clock *clock;
	size_t turn; /* one recording may hold several jobs, whose numbers are the same */
};

typedef VEC(struct end) end_list;

static int64_t in_job(const struct end *end, int64_t ns)
{
	return ns + part_clock_ns(end->clock->anchor) + end->clock->raised_ns;
}

static int64_t arrival_of(const struct end *end)
{
	return in_job(end, end->operation->sum.start_ns - end->operation->sum.queued_ns);
}

static int64_t departure_of(const struct end *end)
{
	return in_job(end, end->operation->sum.end_ns);
}

static int by_match(const struct end *a, const struct end *b)
{
	return COMPARE(a->run->number, b->run->number)
		       ?: COMPARE(a->operation->sum.match, b->operation->sum.match);
}

static int by_role(const struct end *a, const struct end *b)
{
	return by_match(a, b) ?: COMPARE(a->operation->sum.kind, b->operation->sum.kind)
			      ?: COMPARE(a->operation->sum.self, b->operation->sum.self);
}

static int by_role_and_time(const void *a, const void *b)
{
	return by_role(a, b) ?: COMPARE(arrival_of(a), arrival_of(b));
}

static int by_meeting(const struct end *a, const struct end *b)
{
	return by_match(a, b) ?: COMPARE(a->turn, b->turn);
}

static int by_meeting_and_role(const void *a, const void *b)
{
	return by_meeting(a, b) ?: by_role(a, b);
}

static int earlier_arrival(const void *a, const void *b)
{
	return COMPARE(arrival_of(a), arrival_of(b));
}

/* By a part's place in the job; those of one host get the first one's. */
static struct clock *clock_of(struct clock *clocks, const struct job *job,
			      const struct job_part *part, struct index **hosts)
{
	if (!part)
		return clocks;

	void **slot = index_slot(hosts, part->host, strlen(part->host) + 1);
	struct clock *own = &clocks[part - job->parts.at], *hosts_own = *slot = *slot ?: own;

	own->anchor = part;
	/* Otherwise it is another host of that name. */
	return llabs(part_clock_ns(hosts_own->anchor) - part_clock_ns(part)) <= NS_PER_S ? hosts_own
											 : own;
}

static bool raise_to(const struct end *end, int64_t earliest_ns, const struct end *cause)
{
	int64_t early_ns = earliest_ns - departure_of(end);

	if (early_ns <= 0 || end->clock == cause->clock ||
	    early_ns + end->clock->raised_ns >= OPERATION_NS_MAX)
		return false;
	end->clock->raised_ns += early_ns;
	return true;
}

/* Whether it had to move a clock. A send comes first. */
static bool enforce_order(struct end *ends, size_t count)
{
	const struct record_operation *first = &ends->operation->sum;
	const struct end *last = ends;
	bool moved = false;

	if (first->kind != OPERATION_SEND && !(first->kind == OPERATION_COLLECTIVE && first->peer))
		return false;
	for (size_t i = 1; i < count && first->kind == OPERATION_COLLECTIVE; i++)
		last = arrival_of(&ends[i]) > arrival_of(last) ? &ends[i] : last;
	for (size_t i = 0; i < count; i++)
		moved |= raise_to(&ends[i], arrival_of(last), last);
	return moved;
}

static void set_waker(const struct end *end, const struct end *waker)
{
	int64_t early_ns = MAX(departure_of(end) - arrival_of(waker), 0);

	end->operation->lane = waker->operation->thread;
	end->operation->wake_ns = end->operation->sum.end_ns - MIN(early_ns, OPERATION_NS_MAX);
}

/* A send may or may not need its receiver. It did if it was in progress when that one came. */
static void join_sender(const struct end *end, const struct end *receiver)
{
	struct operation *operation = end->operation;

	if (arrival_of(receiver) > in_job(end, operation->sum.start_ns) &&
	    arrival_of(receiver) <= departure_of(end)) {
		set_waker(end, receiver);
	} else {
		operation->lane = operation->thread;
		operation->wake_ns = operation->sum.start_ns;
	}
}

static void join_message(const struct end *ends, size_t count)
{
	const struct end *sender = ends, *receiver = &ends[1];

	for (const struct end *end = ends; end < ends + count; end++) {
		const struct record_operation *sum = &end->operation->sum;

		if (message_awaits_receiver(sum)) {
			if (receiver->operation->sum.kind == OPERATION_RECEIVE)
				join_sender(end, receiver);
		} else if (sum->kind != OPERATION_SEND &&
			   (end->clock != sender->clock ||
			    arrival_of(sender) <= departure_of(end))) {
			set_waker(end, sender);
		}
	}
}

/* A rank cannot have waited for one that came after it had left. */
static bool join(struct end *ends, size_t count)
{
	const end_list list = { ends, .n = count };

	if (ends->operation->sum.kind == OPERATION_SEND) {
		join_message(ends, count);
	} else if (ends->operation->sum.kind == OPERATION_RELEASE) {
		if (ends[1].operation->sum.kind == OPERATION_IDLE && ends[1].run == ends->run)
			set_waker(&ends[1], ends);
	} else if (ends->operation->sum.kind == OPERATION_COLLECTIVE) {
		vec_sort(&list, earlier_arrival);
		vec_each(end, &list) {
			size_t low = 1, high = count;

			while (low < high) {
				size_t middle = (low + high) / 2;

				if (arrival_of(&ends[middle]) <= departure_of(end))
					low = middle + 1;
				else
					high = middle;
			}
			set_waker(end, &ends[low - 1]);
		}
	}
	return false;
}

static bool each_meeting(const end_list *ends, bool (*visit)(struct end *ends, size_t count))
{
	bool any = false;

	for (size_t first = 0, next; first < ends->n; first = next) {
		for (next = first + 1;
		     next < ends->n && !by_meeting(&ends->at[first], &ends->at[next]);)
			next++;
		if (next - first > 1)
			any |= visit(&ends->at[first], next - first);
	}
	return any;
}

/* `of_run` has each run's clock. */
static void move_parts(struct profile *profile, struct clock **of_run, bool by_starts)
{
	struct job *job = &profile->job;
	CLEANUP(freep) int64_t *clocks_ns = mem_zeroed(job->parts.n, sizeof(*clocks_ns));
	int64_t earliest_ns = INT64_MAX, most_ns = 0;

	vec_each(part, &job->parts)
		clocks_ns[part - job->parts.at] = part_clock_ns(part);
	for (size_t i = 0; i < profile->runs.n; i++) {
		const struct run *run = profile->runs.at[i];
		size_t place = run->part - job->parts.at;

		clocks_ns[place] = part_clock_ns(of_run[i]->anchor) + of_run[i]->raised_ns;
		most_ns = MAX(most_ns, of_run[i]->raised_ns);
		if (run->number == 1 && !by_starts)
			job->parts.at[place].offset_ns += of_run[i]->raised_ns;
	}
	vec_each(part, &job->parts) {
		part->realtime_ns = add_saturating(part->start_ns, clocks_ns[part - job->parts.at]);
		earliest_ns = MIN(earliest_ns, part->offset_ns);
	}
	vec_each(part, &job->parts)
		part->offset_ns -= earliest_ns;
	profile_each(run, &profile->runs)
		run->offset_ns = run->number == 1 ? run->part->offset_ns : 0;
	if (most_ns)
		profile_note(
			profile, NOTE_INFO,
			"The hosts' clocks were then moved by up to %.3g ms, so that no message "
			"arrives before it was sent.",
			(double)most_ns / NS_PER_MS);
}

void messages_match(struct loader *loader)
{
	struct profile *profile = loader->profile;
	CLEANUP(freep) struct clock *clocks = mem_zeroed(profile->job.parts.n + 1, sizeof(*clocks));
	CLEANUP(freep)
	struct clock **of_run = mem_zeroed(profile->runs.n + 1, sizeof(struct clock *));
	struct index *hosts = NULL;
	end_list ends = { 0 };

	for (size_t i = 0; i < profile->runs.n; i++) {
		const struct run *run = profile->runs.at[i];

		of_run[i] = clock_of(clocks, &profile->job, run->part, &hosts);
		vec_each(operation, &run->timeline->operations)
			if (kind_is_of_messages(operation->sum.kind) && operation->sum.match)
				*vec_add(&ends) =
					(struct end){ operation, run, .clock = of_run[i] };
	}
	index_free(&hosts, NULL);
	vec_sort(&ends, by_role_and_time);
	for (size_t i = 1; i < ends.n; i++)
		ends.at[i].turn =
			by_role(&ends.at[i - 1], &ends.at[i]) ? 0 : ends.at[i - 1].turn + 1;
	vec_sort(&ends, by_meeting_and_role);
	for (int round = 0; round < ROUNDS_MAX && each_meeting(&ends, enforce_order);)
		round++;
	each_meeting(&ends, join);
	if (ends.n && profile->job.parts.n)
		move_parts(profile, of_run, loader->options->selection.parts.align_starts);
	vec_free(&ends);
}
