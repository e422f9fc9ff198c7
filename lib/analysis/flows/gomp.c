/*
 * GCC's runtime has no interface for tools. The calls to it give each region's count and elapsed
 * time, and the time at each barrier. A region's code is a function that the runtime calls on every
 * thread, so the stacks give its work; the rest of its team's time is waiting at its end.
 */
#include <fnmatch.h>

#include "lib/analysis/flows/tasks.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"

struct team {
	struct construct *region;
	bool unclear; /* its function is also another's: the program is stripped */
	double inside_ns, work_ns;
	double threads, processes;
};

struct teams {
	struct tasks *tasks;
	struct index *by_region, *by_function, *seen;
	VEC(struct team *) all;
};

static bool is_runtime(const struct component *component)
{
	return !fnmatch("libgomp*", component->name, 0);
}

static const char *kind_of(const struct site *site)
{
	static const char *const kinds[][2] = {
		{ "GOMP_parallel!(*_start|_end)", CONSTRUCT_REGION },
		{ "GOMP_@(barrier|loop_end|sections_end)?(_cancel)", CONSTRUCT_BARRIER },
		{ "GOMP_task", CONSTRUCT_TASK },
	};

	for (size_t i = 0; site && site->edge && is_runtime(site->callee) && i < ARRAY_SIZE(kinds);
	     i++)
		if (!fnmatch(kinds[i][0], site->edge->symbol, FNM_EXTMATCH))
			return kinds[i][1];
	return NULL;
}

/* The outermost frame that the runtime called, unless that is the system's; or NULL. */
static const struct stack *body_of(const struct stack *stack)
{
	const struct stack *body = NULL;

	for (; stack_has_callers(stack); stack = stack->caller) {
		const struct component *component = stack_component(stack);

		if (is_runtime(stack_component(stack->caller)) && !is_runtime(component) &&
		    !stack->caller->location->site && strcmp(component->name, COMPONENT_LIBC) != 0)
			body = stack;
	}
	return body;
}

static struct team *team_at(struct teams *teams, const struct site *site)
{
	struct construct *region = tasks_construct(teams->tasks, CONSTRUCT_REGION, site, NULL);
	struct team **slot = (struct team **)index_pair_slot(&teams->by_region, region, NULL);

	if (!*slot) {
		*slot = *vec_add(&teams->all) = NEW(struct team);
		(*slot)->region = region;
	}
	return *slot;
}

/* On the thread that opens a region, its call lies under the region's function. */
static void learn_body(struct teams *teams, const struct stack *body)
{
	const struct stack *frame = body->caller;

	while (frame && is_runtime(stack_component(frame)))
		frame = frame->caller;

	const struct site *site = frame ? frame->location->site : NULL;

	if (strcmp(kind_of(site) ?: "", CONSTRUCT_REGION) != 0)
		return;

	struct team *team = team_at(teams, site);
	struct team **known =
		(struct team **)index_pair_slot(&teams->by_function, stack_function(body), NULL);

	if (*known && *known != team)
		team->unclear = (*known)->unclear = true;
	*known = team;
}

static bool is_new(struct teams *teams, const struct team *team, const void *member)
{
	void **slot = index_pair_slot(&teams->seen, team, member);
	bool absent = !*slot;

	*slot = teams;
	return absent;
}

static void add_charge(struct teams *teams, const struct charge *charge)
{
	const struct stack *body = body_of(charge->stack);
	const void *key[] = { body ? stack_function(body) : NULL, NULL };
	struct team *team = index_find(teams->by_function, key, sizeof(key));
	bool at_barrier = !strcmp(kind_of(charge->call) ?: "", CONSTRUCT_BARRIER) &&
			  !charge_is_indirect(charge);

	if (at_barrier)
		figure_add(&tasks_construct(teams->tasks, CONSTRUCT_BARRIER, charge->call, NULL)
				    ->waiting_ns,
			   charge->ns);
	if (!team)
		return;
	team->inside_ns += charge->ns;
	team->work_ns += at_barrier ? 0 : charge->ns;
	team->threads += is_new(teams, team, charge->thread);
	team->processes += is_new(teams, team, charge->thread->process);
}

static void finish_team(struct tasks *tasks, const struct team *team, double runs)
{
	struct construct *region = team->region;

	if (team->unclear || !(team->processes > 0))
		return;
	region->threads = team->threads / team->processes;

	/* The stacks' time is an estimate, and the team's is exact. */
	double team_ns = region->threads * region->elapsed_ns;

	region->work_ns = team->work_ns * fmin(1, team_ns / team->inside_ns);
	region->waiting_ns = fmax(0, team_ns - team->inside_ns);
	region->estimated = true;
	figure_add(&tasks->work_ns, region->work_ns);
	tasks->processes = fmax(tasks->processes, team->processes / runs);
}

/* LLVM's runtime may be loaded by libgomp's name. `reported` constructs have come through OMPT. */
static bool reports_itself(const struct component *runtime, const struct tasks *tasks,
			   size_t reported)
{
	for (size_t i = 0; i < reported; i++)
		if (tasks->constructs.at[i]->origin.site->callee == runtime)
			return true;
	return false;
}

void gomp_add(struct tasks *tasks, const struct profile *profile)
{
	struct teams teams = { .tasks = tasks };
	size_t reported = tasks->constructs.n;

	profile_each(site, &profile->sites) {
		const char *kind = site->count > 0 ? kind_of(site) : NULL;
		struct construct *construct = kind && !reports_itself(site->callee, tasks, reported)
						      ? tasks_construct(tasks, kind, site, NULL)
						      : NULL;

		if (!construct)
			continue;
		tasks->from_calls = true;
		construct->count += site->count;
		if (construct_is(construct, CONSTRUCT_REGION)) {
			figure_add(&construct->elapsed_ns, site->figures.total_ns);
			tasks->elapsed_ns += site->figures.total_ns;
		}
	}
	if (!tasks->from_calls)
		return;
	vec_each(charge, &profile->charges)
		if (body_of(charge->stack))
			learn_body(&teams, body_of(charge->stack));
	vec_each(charge, &profile->charges)
		add_charge(&teams, charge);
	profile_each(team, &teams.all)
		finish_team(tasks, team, fmax(1, (double)profile->selected_runs));
	index_free(&teams.by_region, free);
	index_free(&teams.by_function, NULL);
	index_free(&teams.seen, NULL);
	vec_free(&teams.all);
}
