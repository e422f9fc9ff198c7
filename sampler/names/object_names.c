#include "sampler/names/object_names.h"

#include "lib/base/clock.h"
#include "lib/base/hashmap.h"
#include "lib/formats/recording/stream.h"
#include "lib/symbols/symbols.h"

/* A look at the file takes longer than naming an address, and writing a new one longer than this.
 */
#define CHECK_INTERVAL_NS (200 * NS_PER_US)

struct named_object {
	struct symbols *symbols;
	int64_t id;
	int64_t checked_ns;    /* when the file was last found as it was */
	VEC(uint64_t) waiting; /* offsets that were asked for while it had no symbols */
};

/* Adds a key to a set, and says whether it is new. */
static bool is_first(struct index **set, const void *key, size_t size)
{
	void **slot = index_slot(set, key, size);
	bool first = !*slot;

	*slot = slot;
	return first;
}

static struct named_object *get_object(struct object_names *names, int64_t id)
{
	void **slot = index_slot(&names->objects, &id, sizeof(id));

	if (!*slot) {
		struct named_object *object = *slot = *vec_add(&names->all) =
			NEW(struct named_object);

		object->id = id;
	}
	return *slot;
}

/* NULL if the object's file is unknown, or no longer holds its code. */
static struct symbols *symbols_of(struct object_names *names, int64_t id)
{
	struct named_object *object = get_object(names, id);
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (object->symbols && now_ns - object->checked_ns > CHECK_INTERVAL_NS) {
		if (symbols_stale(object->symbols))
			return NULL;
		object->checked_ns = now_ns;
	}
	return object->symbols;
}

static void write_function(struct object_names *names, struct object_offset at)
{
	struct symbols *symbols = symbols_of(names, at.object);
	struct symbol symbol;

	*vec_add(&names->unlined) = at;
	if (!symbols || !symbols_find(symbols, at.offset, &symbol))
		return;
	at.offset = symbol.offset;
	if (is_first(&names->functions, &at, sizeof(at)))
		stream_put(names->stream,
			   &(struct record){ .kind = RECORD_FUNCTION,
					     .function = { at.object, (int64_t)symbol.offset,
							   (int64_t)symbol.size, symbol.name } });
}

static void end_waiting(struct object_names *names, struct named_object *object)
{
	vec_each(offset, &object->waiting)
		write_function(names, (struct object_offset){ object->id, *offset });
	vec_free(&object->waiting);
}

void object_names_add(struct object_names *names, int64_t id, struct symbols *symbols)
{
	struct named_object *object = get_object(names, id);

	symbols_close(object->symbols);
	object->symbols = symbols;
	end_waiting(names, object);
}

void object_names_ask(struct object_names *names, struct object_offset at)
{
	if (!is_first(&names->asked, &at, sizeof(at)))
		return;

	struct named_object *object = get_object(names, at.object);

	if (object->symbols)
		write_function(names, at);
	else
		*vec_add(&object->waiting) = at.offset;
}

void object_names_stop_waiting(struct object_names *names)
{
	for (size_t i = 0; i < names->all.n; i++)
		end_waiting(names, names->all.at[i]);
}

void object_names_know_source(struct object_names *names, const char *path)
{
	is_first(&names->sources, path, strlen(path));
}

static void write_source(struct object_names *names, const char *path,
			 const struct symbols *symbols)
{
	if (!*path || !is_first(&names->sources, path, strlen(path)))
		return;

	bool newer;
	struct source_state state = symbols_source(symbols, path, &newer);

	stream_put(names->stream,
		   &(struct record){ .kind = RECORD_SOURCE,
				     .source = { state.size, state.hash, newer, path } });
}

bool object_names_write_lines(struct object_names *names)
{
	if (names->lined == names->unlined.n)
		return false;

	struct object_offset at = names->unlined.at[names->lined++];
	struct symbols *symbols = symbols_of(names, at.object);
	const struct source_frame *frames;
	size_t count = symbols ? symbols_frames(symbols, at.offset, &frames) : 0;

	if (!count)
		stream_put(names->stream,
			   &(struct record){ .kind = RECORD_UNRESOLVED,
					     .unresolved = { at.object, (int64_t)at.offset } });
	for (size_t i = 0; i < count; i++)
		write_source(names, frames[i].file, symbols);
	for (size_t i = 0; i < count; i++)
		stream_put(names->stream,
			   &(struct record){ .kind = RECORD_LINE,
					     .line = { at.object, (int64_t)at.offset, (int64_t)i,
						       frames[i].line, TIER_UNKNOWN,
						       frames[i].function, frames[i].file } });
	return true;
}

void object_names_write_interpreted(struct object_names *names, const struct interpreted_line *line)
{
	const struct record_line *record = &line->record;
	struct object_offset at = { record->object, record->offset };
	struct object_offset start = { record->object, line->function_offset };
	struct symbols *symbols = symbols_of(names, record->object);

	if (!is_first(&names->asked, &at, sizeof(at)))
		return;
	if (is_first(&names->functions, &start, sizeof(start)))
		stream_put(
			names->stream,
			&(struct record){ .kind = RECORD_FUNCTION,
					  .function = { record->object, line->function_offset,
							line->function_size, record->function } });
	if (symbols && *record->file &&
	    is_first(&names->sources, record->file, strlen(record->file))) {
		bool is_newer_than_interpreter;
		struct source_state state =
			symbols_source(symbols, record->file, &is_newer_than_interpreter);

		stream_put(names->stream, &(struct record){ .kind = RECORD_SOURCE,
							    .source = { state.size, state.hash,
									.path = record->file } });
	}
	stream_put(names->stream, &(struct record){ .kind = RECORD_LINE, .line = *record });
}

void object_names_free(struct object_names *names)
{
	vec_each(object, &names->all) {
		symbols_close((*object)->symbols);
		vec_free(&(*object)->waiting);
		free(*object);
	}
	vec_free(&names->all);
	index_free(&names->objects, NULL);
	index_free(&names->asked, NULL);
	index_free(&names->functions, NULL);
	index_free(&names->sources, NULL);
	vec_free(&names->unlined);
}
