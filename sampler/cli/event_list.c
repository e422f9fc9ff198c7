/* --list-events. libpfm4 knows what a CPU should have; only opening an event shows that it does. */
#include "sampler/perf/events.h"

#include "lib/base/util.h"
#include "sampler/perf/event_presets.h"
#include "sampler/perf/event_set.h"
#include "sampler/perf/pfm.h"

#define NAME_WIDTH 28

/* Tries to sample this process. Returns 0 or -errno. */
static int try_event(struct perf_event_attr attr)
{
	attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
	attr.exclude_guest = 0;
	attr.sample_period = NS_PER_MS;

	CLEANUP(fd_closep) int fd = counter_open_one(&attr, 0, -1, -1);

	return fd < 0 ? fd : 0;
}

static bool opens(const char *name)
{
	struct perf_event_attr attr;

	return !pfm_encode(name, &attr, sizeof(attr)) && !event_is_kernel_only(&attr) &&
	       !try_event(attr);
}

static void list_preset(FILE *out, const struct preset *preset)
{
	size_t count = 0;

	fprintf(out, "  %-10s%s\n%12s", preset->name, preset->help, "");
	for (const struct preset_event *event = preset_events(preset, NULL); event->name; event++)
		if (opens(event->source))
			fprintf(out, "%s%s", count++ ? ", " : "", event->name);
	fputs(count ? "\n" : "(none of its events open on this machine)\n", out);
}

static void list_generic(FILE *out, uint32_t type, uint64_t config)
{
	struct perf_event_attr attr = { .type = type, .config = config };
	CLEANUP(freep) char *name = perf_event_default_name(&attr);

	if (opens(name))
		fprintf(out, "  %s\n", name);
}

static void list_native(const char *name, const char *description, void *out)
{
	if (opens(name))
		fprintf(out, "  %-*s %s\n", NAME_WIDTH, name, description);
}

int events_list(FILE *out, struct error *err)
{
	int rc = try_event((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						     .config = PERF_COUNT_SW_TASK_CLOCK });

	if (rc < 0)
		return event_refusal(rc, err);
	fputs("Presets for -e:\n", out);
	for (const struct preset *preset = presets; preset->name; preset++)
		list_preset(out, preset);
	fputs("\nEvents that open on this machine:\n", out);
	for (unsigned i = 0; i < PERF_COUNT_SW_DUMMY; i++)
		list_generic(out, PERF_TYPE_SOFTWARE, i);
	for (unsigned i = 0; i < PERF_COUNT_HW_MAX; i++)
		list_generic(out, PERF_TYPE_HARDWARE, i);
	for (unsigned cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++)
		for (unsigned operation = 0; operation < PERF_COUNT_HW_CACHE_OP_MAX; operation++)
			for (unsigned result = 0; result < PERF_COUNT_HW_CACHE_RESULT_MAX; result++)
				list_generic(out, PERF_TYPE_HW_CACHE,
					     cache | operation << 8 | result << 16);
	pfm_each_event(list_native, out);
	return 0;
}
