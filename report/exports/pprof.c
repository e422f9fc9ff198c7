/* pprof's profile.proto, gzipped. Each component is a mapping, and each line of a function a
 * location. */
#include <zlib.h>

#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "report/exports/common.h"

enum profile_field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE,
};

enum {
	VALUE_TYPE = 1,
	VALUE_UNIT
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES
};
enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYSTEM_NAME,
	FUNCTION_FILE
};
enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

/* Mappings get made-up ranges this long, and locations addresses in them, to stay distinct. */
#define MAPPING_SHIFT 32

typedef VEC(unsigned char) message;

struct writer {
	message profile; /* what has yet to be compressed */
	gzFile out;
	struct index *strings, *mappings, *locations;
	uint64_t string_count, mapping_count, location_count;
};

static void put_varint(message *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*vec_add(to) = (unsigned char)(value | 0x80);
	*vec_add(to) = (unsigned char)value;
}

static void put_number(message *to, unsigned field, uint64_t value)
{
	put_varint(to, field << 3 | WIRE_VARINT);
	put_varint(to, value);
}

static void put_bytes(message *to, unsigned field, const void *bytes, size_t size)
{
	put_varint(to, field << 3 | WIRE_BYTES);
	put_varint(to, size);
	for (size_t i = 0; i < size; i++)
		*vec_add(to) = ((const unsigned char *)bytes)[i];
}

/* Frees the inner one. */
static void put_message(message *to, unsigned field, message *inner)
{
	put_bytes(to, field, inner->at, inner->n);
	vec_free(inner);
}

/* The number kept for a key, which is 0 at first. */
static uint64_t *number_for(struct index **index, const void *key, size_t size)
{
	void **slot = index_slot(index, key, size);

	return *slot = *slot ?: NEW(uint64_t);
}

static uint64_t string_of(struct writer *writer, const char *raw)
{
	CLEANUP(freep) char *text = export_name(raw, "");
	uint64_t *number = number_for(&writer->strings, text, strlen(text));

	if (!*number) {
		*number = ++writer->string_count;
		put_bytes(&writer->profile, PROFILE_STRING, text, strlen(text));
	}
	return *number - 1;
}

static uint64_t mapping_of(struct writer *writer, const struct component *component)
{
	uint64_t *id = number_for(&writer->mappings, &component->index, sizeof(component->index));
	message mapping = { 0 };

	if (*id)
		return *id;
	*id = ++writer->mapping_count;
	put_number(&mapping, MAPPING_ID, *id);
	put_number(&mapping, MAPPING_START, *id << MAPPING_SHIFT);
	put_number(&mapping, MAPPING_LIMIT, ((*id + 1) << MAPPING_SHIFT) - 1);
	put_number(&mapping, MAPPING_FILE, string_of(writer, component->name));
	put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
	put_message(&writer->profile, PROFILE_MAPPING, &mapping);
	return *id;
}

/* A marker, such as [blocked], belongs to the component of the frame above it; [truncated] to none.
 */
static const struct component *component_of(const struct flame *frame)
{
	return frame->component ?: frame->parent->component;
}

static uint64_t location_of(struct writer *writer, const struct flame *frame)
{
	uint64_t mapping = component_of(frame) ? mapping_of(writer, component_of(frame)) : 0;
	const struct frame *source = frame->source && frame->source->file ? frame->source : NULL;
	const uint64_t key[] = { mapping, string_of(writer, frame->name),
				 source ? string_of(writer, source->file->path) : 0,
				 source ? source->line : 0 };
	uint64_t *id = number_for(&writer->locations, key, sizeof(key));
	message function = { 0 }, line = { 0 }, location = { 0 };

	if (*id)
		return *id;

	CLEANUP(freep) char *name = frame_name(frame);

	*id = ++writer->location_count;
	put_number(&function, FUNCTION_ID, *id);
	put_number(&function, FUNCTION_NAME, string_of(writer, name));
	/* Given both alike, pprof takes a name with brackets for C++ and strips what they hold. */
	if (strcmp(name, frame->name) != 0)
		put_number(&function, FUNCTION_SYSTEM_NAME, key[1]);
	put_number(&function, FUNCTION_FILE, key[2]);
	put_message(&writer->profile, PROFILE_FUNCTION, &function);
	put_number(&line, LINE_FUNCTION, *id);
	put_number(&line, LINE_NUMBER, key[3]);
	put_number(&location, LOCATION_ID, *id);
	put_number(&location, LOCATION_MAPPING, mapping);
	put_number(&location, LOCATION_ADDRESS, (mapping << MAPPING_SHIFT) + *id);
	put_message(&location, LOCATION_LINE, &line);
	put_message(&writer->profile, PROFILE_LOCATION, &location);
	return *id;
}

static const char *type_name(const struct stack_source *source, enum stack_time time)
{
	const struct event *event = source->profile->main_event;

	return !source->flames.timed && event ? event->name : stack_time_names[time];
}

static void put_header(struct writer *writer, const struct stack_source *source)
{
	const struct profile *profile = source->profile;

	string_of(writer, "");
	for (enum stack_time time = 0; time < STACK_TIMES && stack_source_has(source, time);
	     time++) {
		message type = { 0 };

		put_number(&type, VALUE_TYPE, string_of(writer, type_name(source, time)));
		put_number(&type, VALUE_UNIT,
			   string_of(writer, source->flames.timed ? "nanoseconds" : "count"));
		put_message(&writer->profile, PROFILE_SAMPLE_TYPE, &type);
	}
	put_number(&writer->profile, PROFILE_DEFAULT_SAMPLE_TYPE,
		   string_of(writer, type_name(source, source->chosen)));
	if (profile->runs.n)
		put_number(&writer->profile, PROFILE_TIME,
			   (uint64_t)profile->runs.at[0]->start.realtime_ns);
	put_number(&writer->profile, PROFILE_DURATION,
		   (uint64_t)fmin(or_zero(profile->wall_ns), 0x1p62));
	vec_each(note, &profile->notes)
		if (note->level == NOTE_WARNING)
			put_number(&writer->profile, PROFILE_COMMENT,
				   string_of(writer, note->text));
	/* The first mapping is taken for the program. */
	profile_each(component, &profile->components)
		if (component->executable)
			mapping_of(writer, component);
}

static void flush(struct writer *writer)
{
	gzfwrite(writer->profile.at, 1, writer->profile.n, writer->out);
	writer->profile.n = 0;
}

static void put_samples(struct writer *writer, const struct stack_source *source)
{
	CLEANUP(freep) uint64_t *ids = mem_zeroed(source->flames.frames.n, sizeof(*ids));

	profile_each(frame, &source->flames.frames) {
		message sample = { 0 }, locations = { 0 }, values = { 0 };

		if (frame->parent)
			ids[frame->index] = location_of(writer, frame);
		if (!frame_time(frame, STACKS_WALL))
			continue;
		for (const struct flame *at = frame; at->parent; at = at->parent)
			put_varint(&locations, ids[at->index]);
		for (enum stack_time time = 0; time < STACK_TIMES && stack_source_has(source, time);
		     time++)
			put_varint(&values, frame_time(frame, time));
		put_message(&sample, SAMPLE_LOCATIONS, &locations);
		put_message(&sample, SAMPLE_VALUES, &values);
		put_message(&writer->profile, PROFILE_SAMPLE, &sample);
		flush(writer);
	}
}

static int write_pprof(const struct export_job *job, struct error *err)
{
	CLEANUP(stack_source_release) struct stack_source source = { .by_line = true };
	struct writer writer = { 0 };
	int rc = stack_source_load(&source, job, err);

	if (rc < 0)
		return rc;
	writer.out = gzdopen(dup(fileno(job->out)), "w");
	if (!writer.out)
		return error_from_errno(err, "cannot write the profile");
	put_header(&writer, &source);
	put_samples(&writer, &source);
	flush(&writer);
	vec_free(&writer.profile);
	index_free(&writer.strings, free);
	index_free(&writer.mappings, free);
	index_free(&writer.locations, free);
	return gzclose(writer.out) == Z_OK ? 0 : error_from_errno(err, "cannot write the profile");
}

const struct export_format pprof_export = {
	.name = "pprof",
	.has_variants = true,
	.binary = true,
	.write = write_pprof,
};
