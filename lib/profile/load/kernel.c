/*
 * The kernel's code. A recording has its names; a perf.data's come from /proc/kallsyms, if the same
 * kernel runs here.
 */
#include <sys/utsname.h>

#include "lib/base/util.h"
#include "lib/formats/perfdata/format.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/profile/load/loader.h"
#include "lib/symbols/kallsyms.h"

void kernel_follow_map(struct loader *loader, const struct perf_item *item)
{
	struct kernel_image *kernel = &loader->kernel;

	if (kernel->anchor || strncmp(item->map.path, KALLSYMS_MAP, strlen(KALLSYMS_MAP)) != 0)
		return;
	kernel->anchor = mem_string(item->map.path + strlen(KALLSYMS_MAP));
	kernel->anchor_address = item->map.offset;
	kernel->build_id = mem_string(item->map.build_id);
}

/* Without a build id, as in pipe mode, the same release on the same host will do. */
static bool is_running(const struct kernel_image *kernel, const struct perf_facts *facts)
{
	struct utsname here;
	char build_id[2 * PERF_BUILD_ID_MAX + 1];

	kallsyms_build_id(build_id);
	if (*kernel->build_id)
		return !strcmp(build_id, kernel->build_id);
	return facts->host && facts->kernel && uname(&here) == 0 &&
	       !strcmp(facts->host, here.nodename) && !strcmp(facts->kernel, here.release);
}

/* Each function is taken to reach to the next. A module lies elsewhere after each boot. */
static bool add_symbol(const struct kernel_symbol *symbol, void *context)
{
	struct kernel_image *kernel = context;
	struct code_range *last = kernel->file->ranges.n
					  ? &kernel->file->ranges.at[kernel->file->ranges.n - 1]
					  : NULL;

	if (!symbol->address || symbol->in_module)
		return true;
	if (!strcmp(symbol->name, kernel->anchor))
		kernel->slide = symbol->address - kernel->anchor_address;
	if (!symbol->is_code || (last && symbol->address <= last->offset))
		return true;
	if (last)
		last->size = symbol->address - last->offset;
	*vec_add(&kernel->file->ranges) =
		(struct code_range){ .offset = symbol->address, .name = mem_string(symbol->name) };
	return true;
}

struct address kernel_address(struct loader *loader, uint64_t address)
{
	struct kernel_image *kernel = &loader->kernel;

	if (!kernel->file) {
		kernel->file = code_object(loader, OBJECT_KERNEL);
		kernel->file->component = profile_component(loader->profile, COMPONENT_KERNEL);
		kernel->file->component->installed = true;
		if (loader->profile->source == SOURCE_PERF_DATA && kernel->anchor_address &&
		    *kernel->anchor && is_running(kernel, perf_reader_facts(loader->perf.reader)))
			kallsyms_each_running(add_symbol, kernel);
	}
	return (struct address){ kernel->file, address + kernel->slide };
}

/* In exec, and where the stack was folded away, only the call tells what entered the kernel. */
void kernel_split_stack(struct loader *loader, struct sample *sample)
{
	const struct stack *user = sample->stack;
	const struct site *site = sample->site;
	struct profile *profile = loader->profile;

	while (user && stack_in_kernel(user))
		user = user->caller;
	sample->kernel = user != sample->stack;
	if (!sample->kernel || !site)
		return;
	if (!user || !strcmp(stack_component(user)->name, NAME_UNKNOWN)) {
		struct function *called = site->edge ? site->edge->function : site->callee->unknown;

		user = profile_stack(profile, NULL, profile_location_of(profile, called),
				     REACH_UNKNOWN);
	}
	sample->kernel_stack = sample->stack;
	sample->stack = user;
}
