#include "report/sections/waits.h"

#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/reasons/words.h"
#include "report/sections/parts.h"

#define ALLOCATOR_SHARE 0.05 /* of the time that threads ran */

static const struct column allocator_columns[] = {
	{ .key = "component", .unit = UNIT_NAME }, { .key = "calls", .unit = UNIT_COUNT },
	{ .key = "time_ns", .unit = UNIT_NS },     { .key = "blocked_ns", .unit = UNIT_NS },
	{ .key = "wall_ns", .unit = UNIT_NS },     { .key = "kernel_ns", .unit = UNIT_NS },
	{ .key = "faults", .unit = UNIT_COUNT },   { .key = "syscalls", .unit = UNIT_COUNT },
	{ .key = "syscall_ns", .unit = UNIT_NS },  { 0 },
};

bool page_wait_limits(struct page *page, const struct profile *profile)
{
	if (profile->has_calls && !profile->has_switches)
		page_add(page, SECTION_WARNING,
			 "Without perf events, only calls known to wait are seen, each as a wait "
			 "from "
			 "end to end, and what ran is placed to within 100 ms.");
	page_parts_apart(page, profile);
	return page_needs_calls(page, profile);
}

void page_allocator(struct page *page, const struct study *study)
{
	const struct allocator *heap = &study->allocator;
	struct table *table = page_figures(page, "allocator", allocator_columns);

	table->json_only = true;
	if (!heap->component)
		return;
	table_text(table, "component", heap->component->name);
	table_number(table, "calls", heap->calls);
	table_number(table, "time_ns", heap->time_ns);
	table_number(table, "blocked_ns", heap->blocked_ns);
	table_number(table, "wall_ns", heap->wall_ns);
	table_number(table, "kernel_ns", heap->kernel_ns);
	table_number(table, "faults", heap->faults);
	table_number(table, "syscalls", heap->syscalls);
	table_number(table, "syscall_ns", heap->syscall_ns);
	if (heap->time_ns < ALLOCATOR_SHARE * study->phases->running_ns)
		return;

	CLEANUP(freep)
	char *syscalls = mem_format(", %s system calls", format_count(heap->syscalls).text);
	CLEANUP(freep)
	char *kernel = mem_format("; %s blocked, %s in the kernel, %s page faults%s",
				  format_ns(heap->blocked_ns).text, format_ns(heap->kernel_ns).text,
				  format_count(round(heap->faults)).text,
				  isnan(heap->syscalls) ? "" : syscalls);

	page_add(page, SECTION_SENTENCE, "Allocator (%s): %s%s in %s calls, %s each%s.",
		 heap->component->name, heap->estimated ? "~" : "", format_ns(heap->time_ns).text,
		 format_count(heap->calls).text, format_ns(heap->time_ns / heap->calls).text,
		 isnan(heap->blocked_ns) ? "" : kernel);
}

char *code_words(const char *component, const char *function)
{
	CLEANUP(freep) char *name = function ? symbol_in_sentence(function) : NULL;

	if (!name || !strcmp(name, component))
		return mem_string(component);
	return mem_format("%s (%s)", name, component);
}

static char *blame_words(const struct wait_group *group)
{
	const struct blame *blame = &group->blame;
	CLEANUP(freep)
	char *code = blame->component ? code_words(blame->component->name, blame->function) : NULL;
	const char *maybe = group->guessed ? "probably " : "";

	if (group->kind == WAIT_MESSAGE && group->cause == CAUSE_IO_WAIT)
		return mem_string(", mostly with no rank late");
	if (group->latency_ns > 0)
		return mem_format(", %s of it for the driver, with no kernel or copy running",
				  format_ns(group->latency_ns).text);
	if (!code)
		return group->object ? mem_format(" on %s", group->object) : mem_string("");
	if (group->kind == WAIT_ALLOCATOR)
		return mem_format(" for the allocator's lock, %sheld for %s", maybe, code);
	if (group->exclusive)
		return mem_format(" for a lock %sheld by %s", maybe, code);
	if (group->kind == WAIT_DEVICE) /* one call waits for many kernels */
		return mem_format(", above all for %s", code);
	return mem_format(", %sfor %s", maybe, code);
}

const char *wait_purpose(const struct wait_group *group)
{
	const struct function *purpose = group->purpose;

	return purpose && purpose != group->site->function &&
			       purpose != purpose->component->unknown && group->site->edge &&
			       purpose->component == group->site->edge->caller
		       ? purpose->name
		       : NULL;
}

void wait_path(const struct path_finder *finder, const struct wait_group *group, spot_list *path)
{
	if (stack_has_callers(group->stack))
		path_of_charge(&(struct charge){ .stack = group->stack, .placed = true }, path);
	else
		path_finder_at(finder, group->site, group->kind != WAIT_PREEMPTED, path);
}

char *wait_words(const struct wait_group *group)
{
	const struct site *site = group->site;
	const struct edge *edge = site->edge;
	CLEANUP(freep) char *blame = blame_words(group);
	CLEANUP(freep)
	char *call = edge ? symbol_in_sentence(edge->symbol) : mem_string("its own code");
	CLEANUP(freep)
	char *waiter = code_words(edge ? edge->caller->name : site->callee->name,
				  group->waiter ? group->waiter->name : NULL);

	if (group->kind == WAIT_PREEMPTED)
		return mem_format("threads wait %s for a CPU in %s",
				  format_ns(group->blocked_ns).text, call);
	if (group->reason == REASON_GIL || group->reason == REASON_GC)
		return mem_format("%s wait%s %s for %s",
				  group->threads > 1 ? "threads" : "a thread",
				  group->threads > 1 ? "" : "s", format_ns(group->blocked_ns).text,
				  reason_subject(group->reason));

	CLEANUP(freep)
	char *via = wait_purpose(group) ? symbol_in_sentence(wait_purpose(group)) : NULL;

	return mem_format("%s%s%s%s %s %s in %s%s", waiter, via ? ", called via " : "", via ?: "",
			  via ? "," : "",
			  group->reason == REASON_SPINNING ? "spins"
			  : group->kind == WAIT_SLEEP      ? "sleeps"
							   : "waits",
			  format_ns(group->blocked_ns).text, call, blame);
}
