/* Which thread or child each join, and each start of a child, waited for. */
#include "lib/analysis/waits/model.h"

/* The first threads of one process's children. */
struct family {
	VEC(struct lane *) children; /* by their end */
	size_t ended;                /* of those, as the waits are gone through in order */
	VEC(struct lane *) unreaped;
};

struct reaping {
	struct index *families; /* by the parent's pid */
	struct index *by_pid;   /* the last child to have ended with it; NULL once it is reaped */
};

static int earlier_end(const void *a, const void *b)
{
	return COMPARE((*(struct lane *const *)a)->end, (*(struct lane *const *)b)->end);
}

static int earlier_return(const void *a, const void *b)
{
	return COMPARE(((const struct placed *)a)->period->end,
		       ((const struct placed *)b)->period->end);
}

static void list_families(struct reaping *reaping, const struct track *track)
{
	VEC(struct lane *) leaders = { 0 };

	profile_each(lane, &track->lanes)
		if (lane->thread->pid == lane->thread->tid && lane->thread->process)
			*vec_add(&leaders) = lane;
	vec_sort(&leaders, earlier_end);
	profile_each(lane, &leaders) {
		int64_t parent = lane->thread->process->parent_pid;
		void **slot = index_slot(&reaping->families, &parent, sizeof(parent));
		struct family *family = *slot ?: (*slot = NEW(struct family));

		*vec_add(&family->children) = lane;
	}
	vec_free(&leaders);
}

static void free_family(void *pointer)
{
	struct family *family = pointer;

	vec_free(&family->children);
	vec_free(&family->unreaped);
	free(family);
}

static struct lane **slot_of_pid(struct reaping *reaping, int64_t pid)
{
	return (struct lane **)index_slot(&reaping->by_pid, &pid, sizeof(pid));
}

/* The child that the call names; or else the last to have ended that nothing has waited for. */
static struct lane *reap(struct reaping *reaping, const struct lane *lane,
			 const struct period *period)
{
	int64_t pid = lane->thread->pid;
	struct family *family = index_find(reaping->families, &pid, sizeof(pid));

	if (!family)
		return NULL;
	while (family->ended < family->children.n &&
	       family->children.at[family->ended]->end <= period->end) {
		struct lane *child = family->children.at[family->ended++];

		*slot_of_pid(reaping, child->thread->pid) = *vec_add(&family->unreaped) = child;
	}
	if (name_matches(site_symbol(period->site), GLOBS("waitpid", "wait4")) &&
	    (int32_t)period->object > 0)
		return TAKE(*slot_of_pid(reaping, (int32_t)period->object));
	while (family->unreaped.n) {
		struct lane *child = family->unreaped.at[--family->unreaped.n];
		struct lane **slot = slot_of_pid(reaping, child->thread->pid);

		if (*slot == child)
			return TAKE(*slot);
	}
	return NULL;
}

/* vfork and posix_spawn block their caller until the child has begun its program. */
static void find_spawn(struct lane *child)
{
	const period_list *periods = &child->creator->periods;
	size_t next = count_upto(periods, .end, child->start);
	struct period *period = next < periods->n ? &periods->at[next] : NULL;

	if (!period || period->waker || period->outside || period->kind != WAIT_UNKNOWN ||
	    period->start >= child->end)
		return;
	period->waker = child;
	period->wake = fmin(period->end, child->end);
	period->guessed =
		!name_matches(site_symbol(period->site), GLOBS("*vfork", "posix_spawn*", "popen"));
}

void joins_find(struct track *track)
{
	struct reaping reaping = { 0 };
	placed_list joins = { 0 };

	list_families(&reaping, track);
	profile_each(lane, &track->lanes) {
		if (lane->creator && lane->creator->thread->pid != lane->thread->pid)
			find_spawn(lane);
		vec_each(period, &lane->periods)
			if (period->kind == WAIT_JOIN)
				*vec_add(&joins) = (struct placed){ lane, period };
	}
	vec_sort(&joins, earlier_return);
	vec_each(join, &joins) {
		struct period *period = join->period;
		bool of_a_thread = strstr(site_symbol(period->site), "join");
		struct lane *child = of_a_thread ? NULL : reap(&reaping, join->lane, period);

		period->waker = child ?: period->waker;
		period->guessed &= !child;
		period->waker_site = period->holder_site = NULL;
		if (period->waker)
			period->wake = fmin(period->waker->end, period->end);
	}
	vec_free(&joins);
	index_free(&reaping.families, free_family);
	index_free(&reaping.by_pid, NULL);
}
