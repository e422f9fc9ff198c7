#include "sampler/perf/event_plan.h"

#include <errno.h>
#include <stdio.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/event.h"
#include "sampler/perf/event_presets.h"
#include "sampler/perf/pfm.h"

#define PLAN_MAX 64

static const struct {
	uint32_t type, config;
} defaults[] = {
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
};

int event_encode(const char *name, struct perf_event_attr *attr, struct error *err)
{
	const char *problem = pfm_encode(name, attr, sizeof(*attr));

	if (problem)
		return error_set(err, -EINVAL,
				 "cannot use the event '%s': %s; scaler-record --list-events shows "
				 "those there are",
				 name, problem);
	if (attr->exclude_user || !attr->exclude_kernel)
		return error_set(err, -EINVAL,
				 "cannot use the event '%s': only user mode is counted", name);
	return 0;
}

bool event_is_kernel_only(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* Readers add up events of one meaning, so a second clock or cycle counter would count twice. */
static bool count_the_same(const struct planned_event *known, const char *name,
			   const struct planned_event *event)
{
	const struct perf_event_attr *a = &known->attr, *b = &event->attr;
	enum perf_meaning meaning = perf_event_meaning(b, name);

	if (!known->weight || perf_event_meaning(a, known->name) != meaning ||
	    (known->preset && known->preset == event->preset))
		return false;
	return meaning != PERF_MEANS_OTHER ||
	       (a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
		a->config2 == b->config2);
}

/* Adds the event, unless the plan has it already. Returns whether it did. */
static bool add(event_plan *plan, const char *name, struct planned_event event)
{
	vec_each(other, plan)
		if (count_the_same(other, name, &event))
			return false;
	event.name = mem_string(name);
	*vec_add(plan) = event;
	return true;
}

static void add_default(event_plan *plan, size_t index)
{
	struct perf_event_attr attr = { .type = defaults[index].type,
					.config = defaults[index].config };
	CLEANUP(freep) char *name = perf_event_default_name(&attr);

	add(plan, name, (struct planned_event){ .attr = attr, .weight = 1 });
}

static bool has_preset(const event_plan *plan, const struct preset *preset)
{
	vec_each(event, plan)
		if (event->preset == preset)
			return true;
	return false;
}

static void add_preset(event_plan *plan, const struct preset *preset, const struct cpus *cpus)
{
	CLEANUP(event_plan_free) event_plan chosen = { 0 };

	if (has_preset(plan, preset))
		return;
	vec_each(kind, &cpus->kinds)
		preset_choose(preset, cpus, kind, &chosen);
	vec_each(event, &chosen) {
		event->preset = preset;
		add(plan, event->name, *event);
	}
	if (!chosen.n)
		*vec_add(plan) = (struct planned_event){ .name = mem_string(preset->name),
							 .preset = preset,
							 .requested = true };
}

struct planning {
	event_plan *plan;
	const struct cpus *cpus;
	bool counters;
};

/* The events in braces so far, or NO_GROUP outside them. */
#define NO_GROUP (-1)

static int add_named(const struct planning *p, const char *name, int *members, struct error *err)
{
	event_plan *plan = p->plan;
	const struct preset *preset = *members == NO_GROUP ? preset_find(name) : NULL;
	struct planned_event event = { .weight = 1, .requested = true, .follower = *members > 0 };

	if (preset && !p->counters)
		return error_set(err, -EINVAL,
				 "-e %s needs the counters that --no-counters turns off", name);
	if (preset)
		add_preset(plan, preset, p->cpus);
	else if (event_encode(name, &event.attr, err) < 0)
		return -EINVAL;
	else if (add(plan, name, event) && *members != NO_GROUP)
		++*members;
	if (plan->n > PLAN_MAX)
		return error_set(err, -EINVAL, "-e names more than %d events", PLAN_MAX);
	return 0;
}

static int add_list(const struct planning *p, const char *list, struct error *err)
{
	CLEANUP(freep) char *copy = mem_string(list);
	int members = NO_GROUP;

	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		if (*name == '{' && members == NO_GROUP) {
			members = 0;
			name++;
		}

		size_t length = strcspn(name, "{}");
		bool closes = members != NO_GROUP && !strcmp(name + length, "}");

		if (!length || (name[length] && !closes) ||
		    (!rest && members != NO_GROUP && !closes))
			return error_set(err, -EINVAL,
					 "cannot read the events '%s': write them as A,B or {A,B}",
					 list);
		name[length] = '\0';
		if (add_named(p, name, &members, err) < 0)
			return -EINVAL;
		if (closes)
			members = NO_GROUP;
	}
	return 0;
}

int event_plan_make(event_plan *plan, const char *list, bool counters, const struct cpus *cpus,
		    struct error *err)
{
	*plan = (event_plan){ 0 };
	add_default(plan, 0);
	if (list && add_list(&(struct planning){ plan, cpus, counters }, list, err) < 0)
		return -EINVAL;
	for (size_t i = 1; i < ARRAY_SIZE(defaults); i++)
		if (counters || defaults[i].type == PERF_TYPE_SOFTWARE)
			add_default(plan, i);
	return 0;
}

void event_plan_free(event_plan *plan)
{
	vec_each(event, plan)
		free(event->name);
	vec_free(plan);
}

void event_list_add(char **list, const char *name)
{
	CLEANUP(freep) char *before = *list;

	*list = mem_format("%s%s%s", before, *before ? "," : "", name);
}

char *event_plan_presets(const event_plan *plan)
{
	char *list = mem_string("");

	for (const struct preset *preset = presets; preset->name; preset++)
		if (has_preset(plan, preset))
			event_list_add(&list, preset->name);
	return list;
}
