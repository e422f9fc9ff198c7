#include "lib/analysis/finding.h"

#include "lib/analysis/hot/path_finder.h"
#include "lib/base/util.h"

static char *copy(const char *name)
{
	return name ? mem_string(name) : NULL;
}

struct finding *findings_add(finding_list *findings, enum cause cause, const char *component,
			     const char *function, const char *caller)
{
	const struct shift unknown = { NAN, NAN };
	struct finding *finding = vec_add(findings);

	finding->cause = cause;
	finding->component = copy(component);
	finding->function = copy(function);
	finding->caller = copy(caller);
	finding->wall_ns = finding->error_ns = finding->counters.instructions = NAN;
	finding->calls = finding->faults = finding->time_ns = unknown;
	for (int i = 0; i < COUNTERS; i++)
		finding->counters.ratios[i] = unknown;
	return finding;
}

void finding_blame(struct finding *finding, const char *component, const char *function)
{
	free(finding->blame_component);
	free(finding->blame_function);
	finding->blame_component = copy(component);
	finding->blame_function = copy(function);
}

static void path_of_stack(const struct stack *stack, spot_list *path)
{
	path_of_charge(&(struct charge){ .stack = stack, .placed = true }, path);
}

static void blame_holder(struct finding *finding, const struct stack *holder)
{
	spot_list path = { 0 };

	path_of_stack(holder, &path);
	finding_blame(finding, path_own_spot(&path)->component->name,
		      path_own_spot(&path)->function);
	vec_free(&path);
}

void finding_explain(struct finding *finding, enum reason reason, const struct conduct *faster,
		     const struct conduct *slower)
{
	const struct slow_method *method = slower->methods;

	finding->reason = reason;
	if (!reason)
		return;
	finding->slower = *slower;
	finding->faster = faster ? *faster : (struct conduct){ 0 };
	if (!reason_is_of_a_call(reason) && finding->cause != CAUSE_IMBALANCE) {
		finding_blame(finding, NULL, NULL);
		finding->calls = (struct shift){ NAN, NAN };
	}
	if (reason == REASON_GIL && slower->gil_holder)
		blame_holder(finding, slower->gil_holder);
	if (reason_is_of_tiers(reason) && !finding->function && method->function) {
		finding->function = copy(method->function->name);
		path_of_stack(method->stack, &finding->path);
	}
}

void findings_locate(finding_list *findings, const struct profile *profile)
{
	CLEANUP(path_finder_release) struct path_finder finder;

	path_finder_init(&finder, profile);
	vec_each(finding, findings)
		if (finding->component && !finding->path.n)
			path_finder_get(&finder, finding->caller, finding->component,
					finding->function, cause_is_waiting(finding->cause),
					&finding->path);
}

static int compare_names(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

static int largest_effect(const void *first, const void *second)
{
	const struct finding *a = first, *b = second;

	return COMPARE(fabs(or_zero(b->wall_ns)), fabs(or_zero(a->wall_ns)))
		       ?: compare_names(a->component, b->component)
		       ?: compare_names(a->function, b->function);
}

void findings_rank(finding_list *findings)
{
	vec_sort(findings, largest_effect);
}

void findings_free(finding_list *findings)
{
	vec_each(finding, findings) {
		finding_blame(finding, NULL, NULL);
		free(finding->component);
		free(finding->function);
		free(finding->caller);
		free(finding->text);
		free(finding->within);
		free(finding->driver);
		vec_free(&finding->path);
	}
	vec_free(findings);
}

const char *cause_name(enum cause cause)
{
	static const char *const names[] = {
		[CAUSE_MORE_CALLS] = "more-calls",
		[CAUSE_SLOWER_CALLS] = "slower-calls",
		[CAUSE_OWN_CODE] = "own-code",
		[CAUSE_SYSCALLS] = "syscalls",
		[CAUSE_PAGE_FAULTS] = "page-faults",
		[CAUSE_LOCK_WAIT] = "lock-wait",
		[CAUSE_IO_WAIT] = "io-wait",
		[CAUSE_SLEEP] = "sleep",
		[CAUSE_CPU_CONTENTION] = "cpu-contention",
		[CAUSE_SERIAL_PHASE] = "serial-phase",
		[CAUSE_IMBALANCE] = "imbalance",
		[CAUSE_LOWER_IPC] = "lower-ipc",
		[CAUSE_QUEUEING] = "queueing",
	};

	return names[cause];
}
