/* Sums samples by thread, context, event and function. */
#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/jit/code_map.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/formats/perfdata/synthesize.h"
#include "lib/formats/perfdata/writer.h"
#include "lib/formats/recording/compact/parts.h"
#include "lib/formats/recording/recording.h"

struct object {
	int64_t id;
	char *path, *build_id;
};

struct sample_folder {
	const struct fold_job *job;
	struct census *census;
	struct sums *sums;
	struct maps *maps;
	VEC(struct object) objects;
	VEC(struct record_function) functions; /* sorted, and without their names */
	struct code_map *jit_code;
	struct perf_item ahead;
	bool has_ahead;
	int64_t time_ns; /* for what is written */
};

static int by_place(const void *left, const void *right)
{
	const struct record_function *a = left, *b = right;

	return COMPARE(a->object, b->object) ?: COMPARE(a->offset, b->offset);
}

static int holds_place(const void *key, const void *member)
{
	const struct record_function *place = key, *function = member;

	if (place->object != function->object || place->offset < function->offset)
		return by_place(place, function);
	return place->offset - function->offset >= function->size;
}

struct sample_folder *sample_folder_new(const struct fold_job *job, struct census *census,
					struct sums *sums)
{
	struct sample_folder *folder = NEW(struct sample_folder);
	struct record record;
	struct error ignored; /* a sample without a name is kept by its address */

	*folder =
		(struct sample_folder){ job, census, sums, maps_new(), .jit_code = code_map_new() };
	while (recording_next(job->recording, RECORDING_NAMES, &record, &ignored) > 0)
		if (record.kind == RECORD_FUNCTION)
			*vec_add(&folder->functions) = record.function;
		else if (record.kind == RECORD_JIT_CODE)
			code_map_add(folder->jit_code, &record.jit_code);
	vec_sort(&folder->functions, by_place);
	return folder;
}

void sample_folder_define(struct sample_folder *folder, const struct record *record)
{
	*vec_add(&folder->objects) =
		(struct object){ record->object.id, mem_string(record->object.path),
				 mem_string(record->object.build_id) };
}

/* Its id is 0 if the recording does not name the file. */
static const struct object *object_of(struct sample_folder *folder, struct mapped_file *map)
{
	static struct object unnamed;

	if (map->user)
		return map->user;
	map->user = &unnamed;
	vec_each(object, &folder->objects)
		if (!strcmp(object->path, map->path) && (!*map->build_id || !*object->build_id ||
							 !strcmp(object->build_id, map->build_id)))
			map->user = object;
	return map->user;
}

static void place(struct sample_folder *folder, const struct perf_item *item,
		  struct record_samples *row)
{
	uint64_t offset;
	struct mapped_file *map = maps_find(folder->maps, item->pid, item->sample.ip, &offset);

	if (!map)
		return;
	if (map->anonymous) {
		row->object = SAMPLES_IN_JIT;
		row->name = code_map_find(folder->jit_code, item->pid, item->sample.ip,
					  (int64_t)item->time)
				    ?: "";
		return;
	}
	row->object = object_of(folder, map)->id;
	if (!row->object) {
		row->name = map->path;
		return;
	}
	struct record_function key = { .object = row->object, .offset = (int64_t)offset };
	const struct record_function *function =
		folder->functions.n ? bsearch(&key, folder->functions.at, folder->functions.n,
					      sizeof(key), holds_place)
				    : NULL;

	row->offset = function ? function->offset : key.offset;
}

static void add_sample(struct sample_folder *folder, const struct perf_item *item)
{
	int64_t tid = item->tid, period = (int64_t)item->sample.period;
	struct member *member = index_find(folder->census->by_tid, &tid, sizeof(tid));
	struct record row = { .kind = RECORD_SAMPLES,
			      .samples = { .event = (int64_t)item->event,
					   .count = 1,
					   .period = period,
					   .root_square = period,
					   .name = "" } };

	if (item->sample.kernel) /* a tracepoint's: those are summed in rows of their own */
		return;
	if (member) {
		while (member->next_mark < member->marks.n &&
		       member->marks.at[member->next_mark].time_ns <= (int64_t)item->time)
			member->context = member->marks.at[member->next_mark++].site;
		if (member->next_mark == member->marks.n)
			member->marks.n = member->next_mark = 0;
		row.samples.thread = member->heir->record.id;
		row.samples.site = member->context;
	}
	place(folder, item, &row.samples);
	sums_add(folder->sums, &row);
}

void sample_folder_read(struct sample_folder *folder, int64_t until_ns, bool count)
{
	struct perf_reader *reader = folder->job->samples;

	while (reader && (folder->has_ahead || perf_reader_next(reader, &folder->ahead))) {
		folder->has_ahead = (int64_t)folder->ahead.time > until_ns;
		if (folder->has_ahead)
			return;
		maps_update(folder->maps, &folder->ahead);
		if (count && folder->ahead.kind == PERF_KIND_SAMPLE)
			add_sample(folder, &folder->ahead);
	}
}

static void write_item(struct perf_item *item, void *context)
{
	const struct sample_folder *folder = context;
	struct synthetic_record record;
	size_t count;

	item->time = folder->time_ns;
	perf_synthesize(item, perf_reader_events(folder->job->samples, &count)->ids[0], &record);
	perf_writer_add(folder->job->perf, item->raw);
}

void sample_folder_write(struct sample_folder *folder, int64_t time_ns)
{
	if (!folder->job->samples)
		return;
	folder->time_ns = time_ns;
	maps_each(folder->maps, write_item, folder);
	vec_each(birth, &folder->census->births) {
		if (!birth->member || birth->member->end_ns)
			continue;
		const struct record_thread *thread = &birth->member->record;
		uint32_t pid = thread->pid, tid = thread->tid;

		if (pid != tid)
			write_item(&(struct perf_item){ PERF_KIND_FORK, pid, tid,
							.task = { pid, pid } },
				   folder);
		write_item(&(struct perf_item){ PERF_KIND_COMM, pid, tid,
						.comm = { .name = thread->name } },
			   folder);
	}
}

void sample_folder_free(struct sample_folder *folder)
{
	vec_each(object, &folder->objects) {
		free(object->path);
		free(object->build_id);
	}
	vec_free(&folder->objects);
	vec_free(&folder->functions);
	code_map_free(folder->jit_code);
	maps_free(folder->maps, NULL);
	free(folder);
}
