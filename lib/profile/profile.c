#include "lib/profile/profile.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/charge.h"
#include "lib/profile/timeline.h"

/* Appends a new member to a list, and yields it. */
#define ADD_NUMBERED(list, type)                 \
	({                                       \
		__auto_type member_ = NEW(type); \
		member_->index = (list)->n;      \
		*vec_add(list) = member_;        \
	})

struct profile *profile_new(enum profile_source source)
{
	struct profile *profile = NEW(struct profile);

	profile->source = source;
	profile->coverage = 1;
	profile->shim = profile_component(profile, COMPONENT_SHIM);
	return profile;
}

static void free_named_members(struct profile *profile)
{
	profile_each(component, &profile->all_components) {
		free(component->name);
		free(component->file);
		free(component->path);
		free(component);
	}
	profile_each(edge, &profile->all_edges) {
		free(edge->symbol);
		free(edge->figures.tally);
		free(edge);
	}
	profile_each(function, &profile->functions) {
		free(function->name);
		free(function);
	}
	profile_each(thread, &profile->threads) {
		free(thread->name);
		free(thread);
	}
	profile_each(event, &profile->events) {
		free(event->name);
		free(event);
	}
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	free_named_members(profile);
	profile_each(site, &profile->sites) {
		free(site->figures.tally);
		free(site);
	}
	profile_each(process, &profile->processes)
		free(process);
	profile_each(run, &profile->runs) {
		timeline_free(run->timeline);
		vec_free(&run->totals);
		vec_free(&run->compilers);
		vec_free(&run->threads);
		free(run);
	}
	profile_each(location, &profile->locations) {
		vec_free(&location->frames);
		free(location->tally);
		free(location);
	}
	profile_each(stack, &profile->stacks)
		free(stack);
	vec_each(fact, &profile->facts) {
		free(fact->key);
		free(fact->value);
	}
	vec_each(note, &profile->notes)
		free(note->text);
	vec_free(&profile->components);
	vec_free(&profile->all_components);
	vec_free(&profile->edges);
	vec_free(&profile->all_edges);
	vec_free(&profile->functions);
	vec_free(&profile->sites);
	vec_free(&profile->locations);
	vec_free(&profile->stacks);
	vec_free(&profile->charges);
	vec_free(&profile->selected);
	vec_free(&profile->threads);
	vec_free(&profile->processes);
	vec_free(&profile->events);
	vec_free(&profile->runs);
	job_release(&profile->job);
	vec_free(&profile->facts);
	vec_free(&profile->notes);
	vec_free(&profile->uncounted);
	index_free(&profile->component_index, NULL);
	index_free(&profile->function_index, NULL);
	index_free(&profile->edge_index, NULL);
	index_free(&profile->event_index, NULL);
	index_free(&profile->note_index, NULL);
	index_free(&profile->stack_index, NULL);
	index_free(&profile->source_index, free);
	index_free(&profile->texts, free);
	index_free(&profile->tier_index, free);
	free(profile);
}

struct component *profile_component(struct profile *profile, const char *name)
{
	void **slot = index_slot(&profile->component_index, name, strlen(name));

	if (!*slot) {
		struct component *component =
			ADD_NUMBERED(&profile->all_components, struct component);

		component->name = mem_string(name);
		component->unknown = profile_function(profile, component, NAME_UNKNOWN);
		*slot = component;
	}
	return *slot;
}

static char *function_key(const struct component *component, const char *name, uint64_t which)
{
	return mem_format("%zu %jx %s", component->index, (uintmax_t)which, name);
}

struct function *profile_function(struct profile *profile, struct component *component,
				  const char *name)
{
	return profile_namesake(profile, component, name, 0);
}

struct function *profile_namesake(struct profile *profile, struct component *component,
				  const char *name, uint64_t which)
{
	CLEANUP(freep) char *key = function_key(component, name, which);
	void **slot = index_slot(&profile->function_index, key, strlen(key));

	if (!*slot) {
		struct function *function = ADD_NUMBERED(&profile->functions, struct function);

		function->component = component;
		function->name = mem_string(name);
		*slot = function;
	}
	return *slot;
}

static char *edge_key(const struct component *caller, const struct component *callee,
		      const char *symbol)
{
	return mem_format("%zu %zu %s", caller->index, callee->index, symbol);
}

struct edge *profile_edge(struct profile *profile, struct component *caller,
			  struct component *callee, const char *symbol)
{
	CLEANUP(freep) char *key = edge_key(caller, callee, symbol);
	void **slot = index_slot(&profile->edge_index, key, strlen(key));

	if (!*slot) {
		struct edge *edge = ADD_NUMBERED(&profile->all_edges, struct edge);

		edge->caller = caller;
		edge->callee = callee;
		edge->symbol = mem_string(symbol);
		edge->function = profile_function(profile, callee, symbol);
		*slot = edge;
	}
	return *slot;
}

static int kind_of_core(struct profile *profile, const char *event)
{
	char name[CORE_NAME_SIZE];
	int i = 0;

	if (!snprintf(name, sizeof(name), "%.*s", (int)perf_event_core_length(event), event))
		return 0;
	while (i < CORE_KINDS && *profile->kinds[i] && strcmp(profile->kinds[i], name) != 0)
		i++;
	if (i < CORE_KINDS)
		memcpy(profile->kinds[i], name, strlen(name) + 1);
	return i + 1;
}

struct event *profile_event(struct profile *profile, const char *name)
{
	void **slot = index_slot(&profile->event_index, name, strlen(name));

	if (!*slot) {
		struct event *event = NEW(struct event);

		event->name = mem_string(name);
		event->counter = PERF_MEANS_OTHER;
		event->kind = kind_of_core(profile, name);
		event->count = event->running = NAN;
		*slot = *vec_add(&profile->events) = event;
	}
	return *slot;
}

const char *profile_text(struct profile *profile, const char *text)
{
	void **slot = index_slot(&profile->texts, text, strlen(text) + 1);

	return *slot = *slot ?: mem_string(text);
}

struct run *profile_add_run(struct profile *profile)
{
	struct run *run = *vec_add(&profile->runs) = NEW(struct run);

	run->user_ns = run->system_ns = run->max_rss_kb = NAN;
	run->timeline = NEW(struct timeline);
	return run;
}

struct site *profile_add_site(struct profile *profile)
{
	return ADD_NUMBERED(&profile->sites, struct site);
}

struct thread *profile_add_thread(struct profile *profile)
{
	struct thread *thread = ADD_NUMBERED(&profile->threads, struct thread);

	thread->run = profile->runs.n - 1;
	return *vec_add(&profile->runs.at[thread->run]->threads) = thread;
}

struct process *profile_add_process(struct profile *profile)
{
	return ADD_NUMBERED(&profile->processes, struct process);
}

void profile_add_fact(struct profile *profile, const char *key, const char *value)
{
	if (value)
		*vec_add(&profile->facts) = (struct fact){ mem_string(key), mem_string(value) };
}

void profile_note(struct profile *profile, enum note_level level, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	void **seen = index_slot(&profile->note_index, text, strlen(text));

	if (!*seen)
		*vec_add(&profile->notes) = (struct note){ level, mem_string(text) };
	*seen = profile;
}

struct component *profile_find_component(const struct profile *profile, const char *name)
{
	return index_find(profile->component_index, name, strlen(name));
}

struct function *profile_find_function(const struct profile *profile,
				       const struct component *component, const char *name)
{
	CLEANUP(freep) char *key = function_key(component, name, 0);

	return index_find(profile->function_index, key, strlen(key));
}

struct edge *profile_find_edge(const struct profile *profile, const struct component *caller,
			       const struct component *callee, const char *symbol)
{
	CLEANUP(freep) char *key = edge_key(caller, callee, symbol);

	return index_find(profile->edge_index, key, strlen(key));
}

struct component *profile_find_libc(const struct profile *profile)
{
	return profile_find_component(profile, COMPONENT_LIBC);
}

const char *profile_fact(const struct profile *profile, const char *key)
{
	vec_each(fact, &profile->facts)
		if (!strcmp(fact->key, key))
			return fact->value;
	return NULL;
}

const char *timing_name(enum timing timing)
{
	static const char *const names[] = { "none", "estimated", "exact" };

	return names[timing];
}

void figures_add(struct call_figures *into, const struct call_figures *from, double times)
{
	into->count += times * from->count;
	into->timed += times * from->timed;
	into->probes += times * from->probes;
	into->represented += times * from->represented;
	into->open += times * from->open;
	into->total_ns += times * from->total_ns;
	into->max_ns = fmax(into->max_ns, from->max_ns);
	into->context_ns += times * from->context_ns;
	into->estimated_ns += times * from->estimated_ns;
	into->overhead_ns += times * from->overhead_ns;
	into->blocked_ns += times * from->blocked_ns;
	into->preempted_ns += times * from->preempted_ns;
	into->blocks += times * from->blocks;
	into->preemptions += times * from->preemptions;
	into->kernel_ns += times * from->kernel_ns;
	into->self_ns += times * from->self_ns;
	if (from->tally)
		tally_merge(tally_needed(&into->tally), from->tally);
}
