/* Reads the samples of a perf.data: someone else's, or that of a recording of format 1. */
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/profile/load/chains.h"
#include "lib/profile/load/loader.h"

#define ITEMS_PER_PROGRESS 16384

void perf_items_begin(struct loader *loader, struct perf_reader *reader)
{
	size_t count;
	const struct perf_event *events = perf_reader_events(reader, &count);

	loader->perf = (struct perf_items){ reader, maps_new(), .chains = chains_new(reader) };
	samples_describe(loader, events, count);
}

static struct address address_of(struct loader *loader, uint32_t pid, uint64_t address, bool kernel)
{
	struct address found = { 0 };

	if (kernel)
		return kernel_address(loader, address);

	struct mapped_file *map = maps_find(loader->perf.maps, pid, address, &found.offset);

	found.file = map ? code_of_map(loader, map) : NULL;
	return found;
}

static const struct stack *stack_of(struct loader *loader, const struct perf_item *item,
				    const struct site *context, enum reach reach)
{
	const struct perf_sample *sample = &item->sample;

	loader->chain.n = 0;
	*vec_add(&loader->chain) = address_of(loader, item->pid, sample->ip, sample->kernel);
	/* A return address may lie just past its function; an interrupted one does not. */
	for (uint32_t i = 1; i < sample->frames; i++)
		*vec_add(&loader->chain) = address_of(
			loader, item->pid, sample->chain[i] - (i != sample->kernel_frames),
			i < sample->kernel_frames);
	return stacks_of_chain(loader, reach,
			       &(struct moment){ item->pid, item_time(item), context });
}

static void add_sample(struct loader *loader, const struct perf_item *item, enum reach reach)
{
	const struct record_sample record = { .event = (int64_t)item->event,
					      .period = (int64_t)item->sample.period,
					      .time_ns = item_time(item),
					      .cpu = item->cpu,
					      .derived = item->sample.derived };
	bool foreign = loader->profile->source == SOURCE_PERF_DATA;
	struct task *task = loader_find_task(loader, item->tid, record.time_ns);

	if (!task && !loader->events.at[item->event].only_counted)
		task = loader_add_task(loader, item->pid, item->tid, record.time_ns);

	struct site *context = task ? format1_context_at(task, record.time_ns) : NULL;

	if (foreign)
		intervals_reach(loader, record.time_ns);

	struct sample *sample = samples_add(loader, task, context, &record);

	if (!sample)
		return;
	sample->kernel = item->sample.kernel;
	sample->stack = stack_of(loader, item, context, reach);
}

static void add_item(struct loader *loader, struct perf_item *item)
{
	struct perf_items *perf = &loader->perf;
	struct mapped_file *map = maps_update(perf->maps, item);
	bool sample = item->kind == PERF_KIND_SAMPLE;

	if (sample && loader->folded_until_ns && item_time(item) <= loader->folded_until_ns)
		return;

	enum reach reach = perf->chains ? chains_complete(perf->chains, item) : REACH_UNKNOWN;

	if (loader->profile->source == SOURCE_PERF_DATA)
		tasks_follow(loader, item, map);
	if (sample)
		add_sample(loader, item, reach);
	else if (item->kind == PERF_KIND_THROTTLE && item->throttle.on)
		profile_note(loader->profile, NOTE_WARNING,
			     "The kernel throttled sampling, so samples are missing; lower -F.");
	if (++perf->items % ITEMS_PER_PROGRESS == 0 && loader->options->progress)
		loader->options->progress(perf_reader_progress(perf->reader));
}

void perf_items_read_until(struct loader *loader, int64_t time_ns)
{
	struct perf_items *perf = &loader->perf;

	while (perf->reader && (perf->has_ahead || perf_reader_next(perf->reader, &perf->ahead))) {
		perf->has_ahead = item_time(&perf->ahead) > time_ns;
		if (perf->has_ahead)
			break;
		add_item(loader, &perf->ahead);
	}
}

void perf_items_end(struct loader *loader)
{
	struct perf_items *perf = &loader->perf;
	const char *damage = perf_reader_damage(perf->reader);

	if (damage) {
		profile_note(loader->profile, NOTE_WARNING, "%s", damage);
		loader->profile->complete = false;
	}
	chains_free(perf->chains);
	maps_free(perf->maps, NULL);
	*perf = (struct perf_items){ 0 };
}
