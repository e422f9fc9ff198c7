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
#include "lib/formats/recording/interpreted.h"
#include "lib/formats/recording/recording.h"

struct sample_folder {
	const struct fold_job *job;
	struct census *census;
	struct sums *sums;
	struct maps *maps;
	struct index *locations, *leaves; /* by id: the record; and a stack's location */
	VEC(struct record_location *) all_locations;
	VEC(struct record_function) functions; /* sorted, and without their names */
	struct code_map *jit_code;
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

static void define_location(struct sample_folder *folder, const struct record_location *record)
{
	struct record_location *location = *vec_add(&folder->all_locations) =
		NEW(struct record_location);
	struct record_function key = { .object = record->object, .offset = record->offset };
	const struct record_function *function =
		folder->functions.n ? bsearch(&key, folder->functions.at, folder->functions.n,
					      sizeof(key), holds_place)
				    : NULL;

	*location = *record;
	location->path = mem_string(record->path);
	/* The start of a runtime's function would not tell its tier. */
	if (function && record->object != OBJECT_JIT)
		location->offset = function->offset;
	*index_slot(&folder->locations, &record->id, sizeof(record->id)) = location;
}

static void add_sample(struct sample_folder *folder, const struct record_sample *sample)
{
	const struct record_location *leaf =
		index_find(folder->leaves, &sample->stack, sizeof(sample->stack));
	const struct member *member = census_find(folder->census, sample->thread);

	/* A tracepoint's have no stack, and are summed in rows of their own. */
	if (!leaf || !member)
		return;

	struct record_samples row = { member->heir->record.id,
				      sample->site,
				      sample->event,
				      leaf->object,
				      leaf->object > 0 || leaf->object == OBJECT_KERNEL
					      ? leaf->offset
					      : 0,
				      1,
				      sample->period,
				      sample->period,
				      leaf->path };

	if (leaf->object == OBJECT_JIT && offset_is_interpreted(leaf->offset))
		row.offset = leaf->offset;
	else if (leaf->object == OBJECT_JIT)
		row.name = code_map_find(folder->jit_code, member->record.pid, leaf->offset,
					 sample->time_ns)
				   ?: "";
	sums_add(folder->sums, &(struct record){ RECORD_SAMPLES, .samples = row });
}

void sample_folder_take(struct sample_folder *folder, const struct record *record)
{
	const struct record_stack *stack = &record->stack;

	if (record->kind == RECORD_LOCATION)
		define_location(folder, &record->location);
	else if (record->kind == RECORD_STACK)
		*index_slot(&folder->leaves, &stack->id, sizeof(stack->id)) =
			index_find(folder->locations, &stack->location, sizeof(stack->location));
	else
		add_sample(folder, &record->sample);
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
	for (struct perf_item item;
	     perf_reader_next(folder->job->samples, &item) && (int64_t)item.time <= time_ns;)
		maps_update(folder->maps, &item);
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
	for (size_t i = 0; i < folder->all_locations.n; i++) {
		free((char *)folder->all_locations.at[i]->path);
		free(folder->all_locations.at[i]);
	}
	vec_free(&folder->all_locations);
	index_free(&folder->locations, NULL);
	index_free(&folder->leaves, NULL);
	vec_free(&folder->functions);
	code_map_free(folder->jit_code);
	maps_free(folder->maps, NULL);
	free(folder);
}
