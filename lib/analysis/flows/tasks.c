#include "lib/analysis/flows/tasks.h"

#include <fnmatch.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/operations.h"

struct summing {
	struct tasks *out;
	struct index *numbers, *arcs, *processes;
	double runs, tasks;
};

struct construct *tasks_construct(struct tasks *tasks, const char *kind, const struct site *site,
				  const struct stack *stack)
{
	struct construct *construct =
		origins_find(&tasks->origins, sizeof(*construct), kind, site, stack);

	if (!construct->number) {
		*vec_add(&tasks->constructs) = construct;
		construct->number = tasks->constructs.n;
		construct->work_ns = construct->max_ns = construct->critical_ns = NAN;
		construct->elapsed_ns = construct->threads = construct->waiting_ns = NAN;
	}
	return construct;
}

/* Each process numbers its own. */
static struct construct **numbered(struct summing *s, const struct operation *operation,
				   int64_t number)
{
	const struct thread *thread = operation->thread;
	const int64_t key[] = { (int64_t)thread->run, thread->pid, number };

	return (struct construct **)index_slot(&s->numbers, key, sizeof(key));
}

static void add_arc(struct summing *s, enum arc_kind kind, const struct construct *from,
		    const struct construct *to, double count)
{
	if (!from)
		return;

	const intptr_t key[] = { kind, (intptr_t)from, (intptr_t)to };
	struct arc **slot = (struct arc **)index_slot(&s->arcs, key, sizeof(key));

	if (!*slot) {
		*slot = *vec_add(&s->out->arcs) = NEW(struct arc);
		**slot = (struct arc){ kind, from, .to = to };
	}
	(*slot)->count += count;
}

static void add_region(struct summing *s, const struct operation *operation, double ns)
{
	const int64_t key[] = { (int64_t)operation->thread->run, operation->thread->pid };
	void **seen = index_slot(&s->processes, key, sizeof(key));

	s->out->processes += !*seen / s->runs;
	*seen = s;
	s->out->elapsed_ns += operation->sum.peer ? 0 : ns;
}

static void add_operation(struct summing *s, const struct operation *operation, double weight)
{
	const struct record_operation *sum = &operation->sum;
	struct construct *construct = *numbered(s, operation, sum->self);
	struct construct *peer = sum->peer ? *numbered(s, operation, sum->peer) : NULL;
	double count = weight * (double)sum->count, ns = weight * (double)sum->total_ns;

	switch (sum->kind) {
	case OPERATION_REGION:
		construct->count += count;
		figure_add(&construct->elapsed_ns, ns);
		add_region(s, operation, ns);
		add_arc(s, ARC_CREATES, peer, construct, count);
		break;
	case OPERATION_SHARE:
	case OPERATION_TASK:
		figure_add(&construct->work_ns, ns);
		figure_add(&s->out->work_ns, ns);
		construct->max_ns = fmax(construct->max_ns, (double)sum->max_ns);
		if (sum->kind == OPERATION_SHARE) {
			figure_add(&construct->threads, count);
			break;
		}
		construct->count += count;
		s->tasks += count;
		if (peer)
			peer->created += count;
		add_arc(s, ARC_CREATES, peer, construct, count);
		break;
	case OPERATION_TASK_WAIT:
		construct->count += construct_is(construct, CONSTRUCT_REGION) ? 0 : count;
		figure_add(&construct->waiting_ns, ns);
		break;
	case OPERATION_DEPENDENCE:
		add_arc(s, ARC_PRECEDES, peer, construct, count);
		break;
	default:
		figure_add(&construct->critical_ns, ns);
		figure_add(&s->out->span_ns, ns);
	}
}

static void add_run(struct summing *s, const struct run *run)
{
	vec_each(operation, &run->timeline->operations) {
		struct construct **known = kind_is_of_tasks(operation->sum.kind)
						   ? numbered(s, operation, operation->sum.self)
						   : NULL;

		if (known && !*known)
			*known = tasks_construct(s->out, operation->name, operation->site,
						 operation->stack);
	}
	vec_each(operation, &run->timeline->operations) {
		double weight = operation_share(run, operation) / s->runs;

		if (kind_is_of_tasks(operation->sum.kind) && weight > 0)
			add_operation(s, operation, weight);
	}
}

bool symbol_creates_tasks(const char *symbol)
{
	return !fnmatch("@(__kmpc_omp_task?(_alloc|_with_deps|_*_if0)|GOMP_task)", symbol,
			FNM_EXTMATCH);
}

/* Elapsed, as work is. A call may run the task too, but not in the runtime's own code. */
static double spawning_ns(const struct profile *profile)
{
	double sum = 0;

	vec_each(charge, &profile->charges) {
		const struct edge *edge = charge->call ? charge->call->edge : NULL;

		if (edge && !charge_is_indirect(charge) && symbol_creates_tasks(edge->symbol))
			sum += charge->ns;
	}
	return charged_ns(profile, sum);
}

bool tasks_too_small(const struct tasks *tasks, const struct construct *construct)
{
	return construct_is(construct, CONSTRUCT_TASK) &&
	       construct->work_ns - construct->created * tasks->spawn_ns <
		       construct->count * tasks->spawn_ns;
}

static int more_critical(const void *left, const void *right)
{
	const struct construct *a = *(struct construct *const *)left;
	const struct construct *b = *(struct construct *const *)right;

	return COMPARE(or_zero(b->critical_ns), or_zero(a->critical_ns))
		       ?: COMPARE(or_zero(b->work_ns), or_zero(a->work_ns))
		       ?: COMPARE(or_zero(b->waiting_ns), or_zero(a->waiting_ns))
		       ?: COMPARE(a->number, b->number);
}

void tasks_analyse(struct tasks *tasks, const struct profile *profile)
{
	struct summing s = { tasks, .runs = fmax(1, (double)profile->selected_runs) };
	double thread_ns = 0, elapsed_ns = 0;

	tasks->work_ns = tasks->span_ns = NAN;
	profile_each(run, &profile->selected)
		add_run(&s, run);
	profile_each(construct, &tasks->constructs) {
		construct->threads /= construct->count;
		if (!isnan(construct->work_ns) && !isnan(tasks->span_ns))
			figure_add(&construct->critical_ns, 0);
	}
	tasks->spawn_ns = s.tasks > 0 ? spawning_ns(profile) / s.tasks : NAN;
	gomp_add(tasks, profile);
	vec_sort(&tasks->constructs, more_critical);
	for (size_t i = 0; i < tasks->constructs.n; i++) {
		struct construct *construct = tasks->constructs.at[i];

		construct->number = i + 1;
		if (isfinite(construct->threads * construct->elapsed_ns)) {
			thread_ns += construct->threads * construct->elapsed_ns;
			elapsed_ns += construct->elapsed_ns;
		}
	}
	tasks->threads = elapsed_ns > 0 ? thread_ns / elapsed_ns : NAN;
	index_free(&s.numbers, NULL);
	index_free(&s.arcs, NULL);
	index_free(&s.processes, NULL);
}

void tasks_release(struct tasks *tasks)
{
	profile_each(arc, &tasks->arcs)
		free(arc);
	vec_free(&tasks->arcs);
	vec_free(&tasks->constructs);
	origins_release(&tasks->origins);
}
