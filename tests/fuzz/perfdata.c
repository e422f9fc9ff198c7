/* Reads the input as a perf.data, and follows its maps. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/perfdata/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static volatile uint64_t sink;

/* Reads all that an item points to, so that the sanitizers see it. */
static uint64_t touch(struct maps *maps, const struct perf_item *item)
{
	const struct perf_sample *sample = &item->sample;
	uint64_t sum = 0, offset;

	if (item->kind == PERF_KIND_COMM)
		return strlen(item->comm.name);
	if (item->kind != PERF_KIND_SAMPLE)
		return 0;
	for (size_t i = 0; i < sample->frames; i++)
		sum += maps_find(maps, item->pid, sample->chain[i], &offset) != NULL;
	if (sample->payload_size)
		sum += ((const uint8_t *)sample->payload)[sample->payload_size - 1];
	if (sample->stack_size)
		sum += ((const uint8_t *)sample->stack)[sample->stack_size - 1];
	return sum + (maps_find(maps, item->pid, sample->ip, &offset) != NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct perf_reader *reader;
	struct perf_item item;
	struct error err;
	size_t count;

	if (perf_reader_open_memory(bytes, size, &reader, &err) < 0)
		return 0;

	const struct perf_event *events = perf_reader_events(reader, &count);
	struct maps *maps = maps_new();

	while (perf_reader_next(reader, &item)) {
		if (item.event >= count || item.kind == PERF_KIND_OTHER)
			abort();
		maps_update(maps, &item);
		sink += touch(maps, &item) + strlen(events[item.event].name);
	}
	maps_free(maps, NULL);
	perf_reader_close(reader);
	return 0;
}
