/* Each instant in which a process waits for its devices is shared among all that they then run. */
#include "lib/analysis/devices/devices.h"
#include "lib/base/util.h"

struct change {
	int64_t pid, ns;
	double waiting; /* threads; a sum is a part of one */
	int running;
	size_t stint;
};

typedef VEC(struct change) change_list;

static void add_changes(change_list *changes, struct change start, int64_t end_ns)
{
	*vec_add(changes) = start;
	*vec_add(changes) =
		(struct change){ start.pid, end_ns, -start.waiting, -start.running, start.stint };
}

static int by_process_and_time(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->ns, b->ns);
}

double *devices_share_waits(const struct run *run, const stint_list *stints)
{
	double *awaited_ns = mem_zeroed(stints->n + 1, sizeof(*awaited_ns));
	change_list changes = { 0 };
	double waiting = 0, each_ns = 0; /* what one that had always run would have by now */
	int64_t running = 0, since_ns = 0;

	vec_each(stint, stints)
		add_changes(&changes,
			    (struct change){ stint->operation->lane->pid, stint->start_ns,
					     .running = 1, stint - stints->at },
			    stint->end_ns);
	vec_each(wait, &run->timeline->operations) {
		const struct record_operation *sum = &wait->sum;

		if (operation_is_wait(wait) && wait->thread->selected &&
		    sum->end_ns > sum->start_ns)
			add_changes(
				&changes,
				(struct change){ wait->thread->pid, sum->start_ns,
						 .waiting = (double)sum->total_ns /
							    (double)(sum->end_ns - sum->start_ns) },
				sum->end_ns);
	}
	vec_sort(&changes, by_process_and_time);
	vec_each(change, &changes) {
		if (running > 0)
			each_ns += (double)(change->ns - since_ns) * fmax(0, fmin(1, waiting)) /
				   (double)running;
		awaited_ns[change->stint] -= change->running * each_ns;
		since_ns = change->ns;
		waiting += change->waiting;
		running += change->running;
	}
	vec_free(&changes);
	return awaited_ns;
}
