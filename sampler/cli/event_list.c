/* --list-events. libpfm4 knows what a CPU should have; only opening an event shows that it does. */
#include "sampler/perf/events.h"

#include "lib/base/util.h"
#include "sampler/perf/event_presets.h"
#include "sampler/perf/event_set.h"
#include "sampler/perf/pfm.h"

#define NAME_WIDTH 28

struct listing {
	FILE *out;
	struct cpus cpus;
};

static bool opens(const struct listing *listing, const char *name)
{
	struct perf_event_attr attr;

	if (pfm_encode(name, &attr, sizeof(attr)) || event_is_kernel_only(&attr))
		return false;
	vec_each(kind, &listing->cpus.kinds)
		if (!counter_try(attr, kind))
			return true;
	return false;
}

static void list_preset(const struct listing *listing, const struct preset *preset)
{
	FILE *out = listing->out;

	fprintf(out, "  %-10s%s\n", preset->name, preset->help);
	vec_each(kind, &listing->cpus.kinds) {
		CLEANUP(event_plan_free) event_plan chosen = { 0 };

		preset_choose(preset, &listing->cpus, kind, &chosen);
		fprintf(out, "%12s", "");
		if (listing->cpus.hybrid)
			fprintf(out, "%s: ", kind->name);
		vec_each(event, &chosen)
			fprintf(out, "%s%s", event == chosen.at ? "" : ", ", event->name);
		fputs(chosen.n ? "\n" : "(none of its events open on this machine)\n", out);
	}
}

static void list_generic(const struct listing *listing, uint32_t type, uint64_t config)
{
	struct perf_event_attr attr = { .type = type, .config = config };
	CLEANUP(freep) char *name = perf_event_default_name(&attr);

	if (opens(listing, name))
		fprintf(listing->out, "  %s\n", name);
}

static void list_native(const char *name, const char *description, void *context)
{
	const struct listing *listing = context;

	if (opens(listing, name))
		fprintf(listing->out, "  %-*s %s\n", NAME_WIDTH, name, description);
}

int events_list(FILE *out, struct error *err)
{
	int rc = counter_try((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						       .config = PERF_COUNT_SW_TASK_CLOCK },
			     NULL);
	struct listing listing = { .out = out };

	if (rc < 0)
		return event_refusal(rc, err);
	cpus_read(&listing.cpus, "", 0);
	fputs("Presets for -e:\n", out);
	for (const struct preset *preset = presets; preset->name; preset++)
		list_preset(&listing, preset);
	fputs("\nEvents that open on this machine:\n", out);
	for (unsigned i = 0; i < PERF_COUNT_SW_DUMMY; i++)
		list_generic(&listing, PERF_TYPE_SOFTWARE, i);
	for (unsigned i = 0; i < PERF_COUNT_HW_MAX; i++)
		list_generic(&listing, PERF_TYPE_HARDWARE, i);
	for (unsigned cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++)
		for (unsigned operation = 0; operation < PERF_COUNT_HW_CACHE_OP_MAX; operation++)
			for (unsigned result = 0; result < PERF_COUNT_HW_CACHE_RESULT_MAX; result++)
				list_generic(&listing, PERF_TYPE_HW_CACHE,
					     cache | operation << 8 | result << 16);
	pfm_each_event(list_native, &listing);
	cpus_free(&listing.cpus);
	return 0;
}
