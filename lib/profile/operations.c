#include "lib/profile/operations.h"

#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/profile/wait_kinds.h"

/* The parts that a sum is spread in. */
#define ROUNDS 8

typedef VEC(const struct operation *) operation_refs;

/* Operations of one lane that overlap: sums, and single ones among them. */
struct burst {
	int64_t start_ns, end_ns;
	operation_refs singles, sums;
};

double operation_share(const struct run *run, const struct operation *operation)
{
	const struct record_operation *sum = &operation->sum;

	if (!operation->thread->selected)
		return 0;
	return operation_is_sum(operation) ? timeline_share(run, sum->start_ns, sum->end_ns, 0)
					   : time_in_range(run, sum->start_ns);
}

/* Only a count of 0 lets a rank leave the others early, which is too rare to plan for. */
bool operation_is_meeting(const struct operation *operation)
{
	if (operation->sum.kind == OPERATION_IDLE)
		return operation->sum.peer == IDLE_BARRIER;
	return operation->sum.kind == OPERATION_COLLECTIVE && !operation->sum.queued_ns &&
	       (operation->sum.peer ||
		name_matches(operation->name,
			     GLOBS("*MPI_All*", "*MPI_Reduce_scatter*", "*MPI_Finalize")));
}

bool run_passes_messages(const struct run *run)
{
	vec_each(operation, &run->timeline->operations)
		if (kind_is_of_mpi(operation->sum.kind))
			return true;
	return false;
}

static void add_stint(const struct run *run, stint_list *stints, const struct operation *operation,
		      int64_t start_ns, int64_t end_ns)
{
	const struct stint *last = stints->n ? &stints->at[stints->n - 1] : NULL;
	struct stint stint = { operation,
			       start_ns - operation->sum.queued_ns / operation->sum.count,
			       MAX(start_ns, run->from_ns), MIN(end_ns, run->to_ns) };

	if (last && last->operation->lane == operation->lane)
		stint.start_ns = MAX(stint.start_ns, last->end_ns);
	if (stint.start_ns < stint.end_ns)
		*vec_add(stints) = stint;
}

/* Lays out a burst from its start, and keeps the single ones where they were. */
struct pen {
	const struct run *run;
	stint_list *stints;
	const struct burst *burst;
	size_t next_single;
	int64_t at_ns;
};

/* Gives so much of the free time to a sum, or with NULL to nothing. */
static void draw(struct pen *pen, const struct operation *sum, int64_t ns)
{
	for (;; pen->next_single++) {
		const struct operation *single = pen->next_single < pen->burst->singles.n
							 ? pen->burst->singles.at[pen->next_single]
							 : NULL;
		int64_t room_ns = (single ? single->sum.start_ns : pen->burst->end_ns) - pen->at_ns;
		int64_t taken_ns = MIN(ns, MAX(room_ns, 0));

		if (sum)
			add_stint(pen->run, pen->stints, sum, pen->at_ns, pen->at_ns + taken_ns);
		pen->at_ns += taken_ns;
		ns -= taken_ns;
		if (!ns || !single)
			return;
		add_stint(pen->run, pen->stints, single, single->sum.start_ns, single->sum.end_ns);
		pen->at_ns = MAX(pen->at_ns, single->sum.end_ns);
	}
}

static void lay_burst(const struct run *run, struct burst *burst, stint_list *stints)
{
	struct pen pen = { run, stints, burst, .at_ns = burst->start_ns };
	double idle_ns = (double)(burst->end_ns - burst->start_ns);

	profile_each(single, &burst->singles)
		idle_ns -= (double)single->sum.total_ns;
	profile_each(sum, &burst->sums)
		idle_ns -= (double)sum->sum.total_ns;
	for (int round = 0; round < ROUNDS && burst->sums.n; round++) {
		profile_each(sum, &burst->sums)
			draw(&pen, sum, sum->sum.total_ns / ROUNDS);
		draw(&pen, NULL, (int64_t)fmax(0, idle_ns / (ROUNDS - 1)));
	}
	draw(&pen, NULL, INT64_MAX);
	burst->singles.n = burst->sums.n = 0;
}

/* The timeline has them by their start. */
static int by_lane(const void *left, const void *right)
{
	const struct operation *a = *(const struct operation *const *)left;
	const struct operation *b = *(const struct operation *const *)right;

	return COMPARE(a->lane->index, b->lane->index) ?: COMPARE(a, b);
}

void operations_lay(const struct run *run, stint_list *stints)
{
	operation_refs work = { 0 };
	struct burst burst = { 0 };
	const struct thread *lane = NULL;

	vec_each(operation, &run->timeline->operations)
		if (operation->function && operation->thread->selected &&
		    operation->sum.end_ns > run->from_ns && operation->sum.start_ns < run->to_ns)
			*vec_add(&work) = operation;
	vec_sort(&work, by_lane);
	profile_each(next, &work) {
		if (next->lane != lane || next->sum.start_ns >= burst.end_ns) {
			lay_burst(run, &burst, stints);
			burst.start_ns = burst.end_ns = next->sum.start_ns;
			lane = next->lane;
		}
		burst.end_ns = MAX(burst.end_ns, next->sum.end_ns);
		*vec_add(operation_is_sum(next) ? &burst.sums : &burst.singles) = next;
	}
	lay_burst(run, &burst, stints);
	vec_free(&burst.singles);
	vec_free(&burst.sums);
	vec_free(&work);
}

/* A receive and a task's start have one; any other wait, only if it was kept waiting. */
static void link_peers(const struct run *run, const struct operation *operation, link_list *links)
{
	const struct record_operation *sum = &operation->sum;

	if (operation->lane && operation->thread->selected && operation->lane->selected &&
	    (sum->kind == OPERATION_RECEIVE ||
	     (operation->lane != operation->thread &&
	      (operation->wake_ns > sum->start_ns ||
	       (sum->kind == OPERATION_IDLE && sum->peer == IDLE_TASK)))) &&
	    time_in_range(run, operation->wake_ns) && time_in_range(run, sum->end_ns))
		*vec_add(links) = (struct link){ operation->lane, operation->thread,
						 operation->wake_ns, sum->end_ns, operation };
}

void operations_link(const struct run *run, link_list *links)
{
	vec_each(operation, &run->timeline->operations) {
		const struct record_operation *sum = &operation->sum;
		struct link link = { operation->thread, operation->lane,
				     sum->start_ns - sum->queued_ns, sum->start_ns, operation };

		if (kind_is_of_messages(sum->kind)) {
			link_peers(run, operation, links);
			continue;
		}
		if (operation_is_wait(operation))
			link = (struct link){ operation->lane, operation->thread,
					      operation->wake_ns - 1, sum->end_ns, operation };
		if (operation->lane && operation->thread->selected &&
		    !operation_is_sum(operation) &&
		    (!operation_is_wait(operation) || link.from_ns >= sum->start_ns) &&
		    link.from_ns >= run->start.start_ns && time_in_range(run, link.from_ns) &&
		    time_in_range(run, link.to_ns))
			*vec_add(links) = link;
	}
}
