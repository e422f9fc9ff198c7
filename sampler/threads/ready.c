#include "sampler/threads/ready.h"

#include "lib/base/util.h"
#include "sampler/threads/waits.h"

#define SERIES 256 /* two that share a place lose only their thinning */

/* The calls of one thread at one site. */
struct series {
	const struct ready_call *last;
	int64_t kept_ns; /* when the last that was kept began */
};

struct block_end {
	int64_t time_ns, start_ns, thread;
};

typedef VEC(struct block_end) end_list;

static int earlier_end(const void *a, const void *b)
{
	return COMPARE(((const struct block_end *)a)->time_ns,
		       ((const struct block_end *)b)->time_ns);
}

/* A thread that is alone in making such calls is not woken by them. */
static end_list list_ends(const struct waits *waits)
{
	int64_t only = waits->ready.at->thread;
	end_list ends = { 0 };

	vec_each(call, &waits->ready)
		only = call->thread == only ? only : 0;
	vec_each(off, &waits->off_cpu)
		if (off->kind != WAIT_PREEMPTED && off->thread != only)
			*vec_add(&ends) = (struct block_end){ off->start_ns + off->duration_ns,
							      off->start_ns, off->thread };
	vec_sort(&ends, earlier_end);
	return ends;
}

/* Whether it is the last of its series before another thread's wait ended, and lay in that. */
static bool may_have_woken(const end_list *ends, const struct ready_call *call, int64_t next_ns)
{
	for (size_t i = count_upto(ends, .time_ns, call->start_ns - 1);
	     i < ends->n && ends->at[i].time_ns < next_ns; i++)
		if (ends->at[i].thread != call->thread &&
		    ends->at[i].start_ns <= call->start_ns + call->duration_ns)
			return true;
	return false;
}

static void keep_last(struct waits *waits, struct series *series)
{
	const struct ready_call *call = series->last;

	if (!call)
		return;
	series->kept_ns = call->start_ns;
	vec_add(&waits->waits)->record =
		(struct record_wait){ call->thread, call->site, call->start_ns, call->duration_ns,
				      .object = call->object };
}

void ready_sift(struct waits *waits)
{
	if (!waits->ready.n)
		return;

	struct series all[SERIES] = { 0 };
	end_list ends = list_ends(waits);

	vec_each(call, &waits->ready) {
		struct series *series = &all[(uint64_t)(call->thread * 67 + call->site) % SERIES];
		const struct ready_call *last = series->last;

		if (!last || last->thread != call->thread || last->site != call->site) {
			keep_last(waits, series);
			series->kept_ns = INT64_MIN;
		} else if (call->start_ns - READY_GRAIN_NS >= series->kept_ns ||
			   may_have_woken(&ends, last, call->start_ns)) {
			keep_last(waits, series);
		}
		series->last = call;
	}
	for (size_t i = 0; i < SERIES; i++)
		keep_last(waits, &all[i]);
	vec_free(&ends);
	waits->ready.n = 0;
}
