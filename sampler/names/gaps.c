#include "sampler/names/gaps.h"

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/formats/recording/recording.h"

typedef VEC(char *) path_list;

struct gap *gaps_find(const gap_list *gaps, int64_t object)
{
	return object > 0 && (uint64_t)object <= gaps->n ? &gaps->at[object - 1] : NULL;
}

static void free_strings(struct gap *gap)
{
	free(gap->name);
	free(gap->path);
	free(gap->build_id);
}

static void define(gap_list *gaps, const struct record_object *object)
{
	struct gap *gap =
		(uint64_t)object->id == gaps->n + 1 ? vec_add(gaps) : gaps_find(gaps, object->id);

	if (!gap)
		return;
	free_strings(gap);
	gap->object = object->id;
	gap->name = mem_string(object->name);
	gap->path = mem_string(object->path);
	gap->build_id = mem_string(object->build_id);
}

static int read_calls(struct recording *recording, gap_list *gaps, path_list *perf_files,
		      struct error *err)
{
	struct record record;
	int rc;

	while ((rc = recording_next(recording, RECORDING_CALLS, &record, err)) > 0)
		if (record.kind == RECORD_OBJECT)
			define(gaps, &record.object);
		else if (record.kind == RECORD_RUN)
			*vec_add(perf_files) = recording_file_path(recording, record.run.perf_file);
		else if (record.kind == RECORD_PROCESS &&
			 gaps_find(gaps, record.process.executable))
			gaps_find(gaps, record.process.executable)->executable = true;
	return rc;
}

static void note_function(struct gap *gap, const char *name)
{
	if (gap->detail == SYMBOLS_NONE)
		gap->detail = SYMBOLS_ALL_NAMES;
	if (gap->detail == SYMBOLS_ALL_NAMES && symbols_is_nameless(name))
		gap->detail = SYMBOLS_EXPORTED;
}

static int read_names(struct recording *recording, gap_list *gaps, struct error *err)
{
	struct record record;
	struct gap *gap;
	int rc;

	while ((rc = recording_next(recording, RECORDING_NAMES, &record, err)) > 0) {
		if (record.kind == RECORD_UNRESOLVED) {
			if ((gap = gaps_find(gaps, record.unresolved.object)))
				*vec_add(&gap->offsets) = record.unresolved.offset;
		} else if (record.kind == RECORD_LINE) {
			if ((gap = gaps_find(gaps, record.line.object)))
				gap->detail = SYMBOLS_LINES;
		} else if (record.kind == RECORD_FUNCTION) {
			if ((gap = gaps_find(gaps, record.function.object)))
				note_function(gap, record.function.name);
		}
	}
	return rc;
}

static struct gap *gap_of_map(const gap_list *gaps, struct mapped_file *map)
{
	static struct gap none;

	if (!map || map->user)
		return map ? map->user : &none;
	map->user = &none;
	vec_each(gap, gaps)
		if (strcmp(gap->path, map->path) == 0 &&
		    (!*map->build_id || strcmp(gap->build_id, map->build_id) == 0))
			map->user = gap;
	return map->user;
}

static void count_samples(const char *path, const gap_list *gaps, uint64_t *total)
{
	CLEANUP(perf_reader_closep) struct perf_reader *reader = NULL;
	struct perf_item item;
	struct error ignored; /* its objects then seem not to matter */
	uint64_t offset;
	size_t count;

	if (!path || perf_reader_open(path, &reader, &ignored) < 0)
		return;

	const struct perf_event *events = perf_reader_events(reader, &count);
	struct maps *maps = maps_new();

	while (perf_reader_next(reader, &item)) {
		maps_update(maps, &item);
		if (item.kind != PERF_KIND_SAMPLE || events[item.event].meaning != PERF_MEANS_CLOCK)
			continue;
		++*total;
		for (uint32_t i = 0; !i || i < item.sample.frames; i++) {
			uint64_t address = i ? item.sample.chain[i] : item.sample.ip;
			struct gap *gap =
				gap_of_map(gaps, maps_find(maps, item.pid, address, &offset));

			gap->samples += gap->last_sample != *total;
			gap->last_sample = *total;
		}
	}
	maps_free(maps, NULL);
}

int gaps_read(struct recording *recording, gap_list *gaps, struct error *err)
{
	path_list perf_files = { 0 };
	uint64_t total = 0;
	int rc = read_calls(recording, gaps, &perf_files, err) ?: read_names(recording, gaps, err);

	vec_each(path, &perf_files) {
		count_samples(*path, gaps, &total);
		free(*path);
	}
	vec_free(&perf_files);
	vec_each(gap, gaps)
		gap->share = total ? (double)gap->samples / (double)total : gap->executable;
	return rc;
}

void gaps_free(gap_list *gaps)
{
	vec_each(gap, gaps) {
		free_strings(gap);
		vec_free(&gap->offsets);
	}
	vec_free(gaps);
}
