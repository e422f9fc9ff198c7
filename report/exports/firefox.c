/*
 * The Firefox Profiler's processed format. Each segment of a thread, running or waiting, becomes
 * samples that weigh as many milliseconds as it lasted.
 */
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>

#include "lib/analysis/overview/instants.h"
#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "report/exports/common.h"

/* The first version whose threads share their tables. Mozilla's reader upgrades every older one. */
#define PROCESSED_VERSION 60
/* That of Gecko's own format, which a processed profile states too. */
#define GECKO_VERSION 32
#define RESOURCE_LIBRARY 1

enum category {
	CATEGORY_OTHER,
	CATEGORY_OWN,
	CATEGORY_INSTALLED,
	CATEGORY_KERNEL,
	CATEGORY_BLOCKED,
	CATEGORY_PREEMPTED,
};

/* None is called Idle, which the reader would leave out of its sums. */
static const char *const categories[][2] = {
	[CATEGORY_OTHER] = { "Other", "grey" },
	[CATEGORY_OWN] = { "Program", "yellow" },
	[CATEGORY_INSTALLED] = { "System libraries", "green" },
	[CATEGORY_KERNEL] = { "Kernel", "orange" },
	[CATEGORY_BLOCKED] = { "Blocked", "blue" },
	[CATEGORY_PREEMPTED] = { "Preempted", "purple" },
};

/* Rows are numbered as they are added. Each value of `columns` is an array. */
struct columns {
	json_t *columns;
	json_int_t length;
	struct index *index;
};

struct writer {
	struct profile *profile;
	struct instants instants;
	struct places places;
	struct columns strings, sources, resources, functions, symbols, frames;
	json_t *libraries;
	FILE *out;
};

/* The number that is kept in a slot. A new slot is given `next`. */
static size_t number_in(void **slot, size_t next)
{
	if (!*slot)
		*(size_t *)(*slot = NEW(size_t)) = next;
	return *(size_t *)*slot;
}

/* The row with that key. If `is_new` comes back true, the caller gives it its values. */
static json_int_t row_of(struct columns *table, const void *key, size_t size, bool *is_new)
{
	json_int_t row =
		(json_int_t)number_in(index_slot(&table->index, key, size), (size_t)table->length);

	*is_new = row == table->length;
	table->length += *is_new;
	return row;
}

/* Takes `values`, an object with one for each column. */
static void append(struct columns *table, json_t *values)
{
	const char *name;
	json_t *value;

	json_object_foreach(values, name, value)
		json_array_append(json_object_get(table->columns, name), value);
	json_decref(values);
}

static json_t *text_of(const char *text)
{
	CLEANUP(freep) char *valid = export_name(text, "");

	return json_string(valid);
}

static json_int_t string_row(struct writer *writer, const char *text)
{
	bool is_new;
	json_int_t row = row_of(&writer->strings, text, strlen(text) + 1, &is_new);

	if (is_new)
		append(&writer->strings, json_pack("{s:o}", "text", text_of(text)));
	return row;
}

/* A component is a resource and a library, with one number for both. */
static json_int_t resource_row(struct writer *writer, const struct component *component)
{
	bool is_new = false;
	json_int_t row =
		component ? row_of(&writer->resources, &component->index, sizeof(size_t), &is_new)
			  : -1;

	if (!is_new)
		return row;

	json_auto_t *name = text_of(component->name);

	append(&writer->resources,
	       json_pack("{s:i, s:I, s:I, s:n}", "type", RESOURCE_LIBRARY, "lib", row, "name",
			 string_row(writer, component->name), "host"));
	json_array_append_new(writer->libraries,
			      json_pack("{s:O, s:O, s:O, s:O, s:s, s:s, s:n}", "name", name, "path",
					name, "debugName", name, "debugPath", name, "breakpadId",
					"", "arch", "", "codeId"));
	return row;
}

static json_t *source_of(struct writer *writer, const struct source_file *file)
{
	bool is_new;

	if (!file)
		return json_null();

	json_int_t row = row_of(&writer->sources, file->path, strlen(file->path) + 1, &is_new);

	if (is_new)
		append(&writer->sources,
		       json_pack("{s:n, s:I}", "uuid", "filename", string_row(writer, file->path)));
	return json_integer(row);
}

static const struct source_file *file_of(const struct flame *frame)
{
	return frame->source ? frame->source->file : NULL;
}

/* A frame without a file is of the first function that has its name. */
static json_int_t function_row(struct writer *writer, const struct flame *frame)
{
	CLEANUP(freep) char *name = frame_name(frame);
	json_int_t key[] = { string_row(writer, name), resource_row(writer, frame->component),
			     (json_int_t)(uintptr_t)file_of(frame) };
	bool is_new;
	json_int_t row = row_of(&writer->functions, key, sizeof(key), &is_new);

	if (!is_new)
		return row;
	append(&writer->functions,
	       json_pack("{s:I, s:I, s:o, s:b, s:b, s:n, s:n}", "name", key[0], "resource", key[1],
			 "source", source_of(writer, file_of(frame)), "isJS", false,
			 "relevantForJS", false, "lineNumber", "columnNumber"));
	key[2] = 0;
	number_in(index_slot(&writer->functions.index, key, sizeof(key)), (size_t)row);
	return row;
}

/* The reader tells by this what a frame was inlined into. Addresses are not exported. */
static json_int_t symbol_row(struct writer *writer, const struct flame *outer)
{
	CLEANUP(freep) char *name = frame_name(outer);
	const json_int_t key[] = { string_row(writer, name),
				   resource_row(writer, outer->component) };
	bool is_new;
	json_int_t row = row_of(&writer->symbols, key, sizeof(key), &is_new);

	if (is_new)
		append(&writer->symbols,
		       json_pack("{s:I, s:I, s:i, s:n}", "name", key[0], "libIndex", key[1],
				 "address", 0, "functionSize"));
	return row;
}

static enum category category_of(const struct flame *frame)
{
	const char *name = frame->component ? frame->component->name : frame->name;

	if (!strcmp(name, COMPONENT_KERNEL))
		return CATEGORY_KERNEL;
	if (frame->component)
		return frame->component->installed && !frame->component->executable
			       ? CATEGORY_INSTALLED
			       : CATEGORY_OWN;
	if (!strcmp(name, FLAME_TRUNCATED))
		return CATEGORY_OTHER;
	return !strcmp(name,
		       segment_state_name(&(struct segment){ .kind = STATE_PREEMPTED }, BY_STATE))
		       ? CATEGORY_PREEMPTED
		       : CATEGORY_BLOCKED;
}

static json_int_t frame_row(struct writer *writer, const struct flame *frame)
{
	const struct flame *outer = frame;
	json_int_t depth = 0;

	for (; outer->inlined && outer->parent->kind == FLAME_FUNCTION; outer = outer->parent)
		depth++;

	const json_int_t key[] = { function_row(writer, frame),
				   file_of(frame) ? frame->source->line : 0, depth,
				   frame->kind == FLAME_FUNCTION ? symbol_row(writer, outer) : -1 };
	bool is_new;
	json_int_t row = row_of(&writer->frames, key, sizeof(key), &is_new);

	if (is_new)
		append(&writer->frames,
		       json_pack("{s:I, s:o, s:I, s:o, s:i, s:i, s:i, s:i, s:n}", "func", key[0],
				 "line", key[1] > 0 ? json_integer(key[1]) : json_null(),
				 "inlineDepth", depth, "nativeSymbol",
				 key[3] < 0 ? json_null() : json_integer(key[3]), "category",
				 category_of(frame), "subcategory", 0, "address", -1,
				 "innerWindowID", 0, "column"));
	return row;
}

/* Takes the value. */
static void write_member(FILE *out, const char *name, json_t *value)
{
	fprintf(out, "\"%s\":", name);
	json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY);
	fputs(",\n", out);
	json_decref(value);
}

static void write_table(FILE *out, const char *name, struct columns *table)
{
	json_object_set_new(table->columns, "length", json_integer(table->length));
	write_member(out, name, json_incref(table->columns));
}

/* The call tree without its root is the table of stacks, so a stack's number is one less. */
static void write_shared(struct writer *writer)
{
	const struct flames *tree = &writer->instants.tree;
	FILE *out = writer->out;

	profile_each(frame, &tree->frames)
		if (file_of(frame))
			function_row(writer, frame);
	fputs("\"shared\":{\"stackTable\":{\"frame\":[", out);
	for (size_t i = 1; i < tree->frames.n; i++)
		fprintf(out, "%s%" JSON_INTEGER_FORMAT, i > 1 ? "," : "",
			frame_row(writer, tree->frames.at[i]));
	fputs("],\n\"prefix\":[", out);
	for (size_t i = 1; i < tree->frames.n; i++) {
		size_t parent = tree->frames.at[i]->parent->index;

		fputs(i > 1 ? "," : "", out);
		if (parent)
			fprintf(out, "%zu", parent - 1);
		else
			fputs("null", out);
	}
	fprintf(out, "],\"length\":%zu},\n", tree->frames.n - 1);
	write_table(out, "frameTable", &writer->frames);
	write_table(out, "funcTable", &writer->functions);
	write_table(out, "resourceTable", &writer->resources);
	write_table(out, "nativeSymbols", &writer->symbols);
	write_table(out, "sources", &writer->sources);
	fputs("\"stringArray\":", out);
	json_dumpf(json_object_get(writer->strings.columns, "text"), out, JSON_COMPACT);
	fputs("},\n", out);
}

static double milliseconds(int64_t ns)
{
	return (double)ns / NS_PER_MS;
}

static void write_samples(const struct writer *writer, const instant_list *instants)
{
	FILE *out = writer->out;

	fputs("\"samples\":{\"weightType\":\"tracing-ms\",\"stack\":[", out);
	vec_each(at, instants)
		fprintf(out, "%s%zu", at > instants->at ? "," : "",
			writer->instants.tree.of_charges[at->charge]->index - 1);
	fputs("],\n\"time\":[", out);
	vec_each(at, instants)
		fprintf(out, "%s%.6f", at > instants->at ? "," : "", milliseconds(at->time_ns));
	fputs("],\n\"weight\":[", out);
	vec_each(at, instants)
		fprintf(out, "%s%.6f", at > instants->at ? "," : "", milliseconds(at->weight_ns));
	/* The time on the CPU since the sample before. */
	fputs("],\n\"threadCPUDelta\":[0", out);
	for (const struct instant *at = instants->at; at + 1 < instants->at + instants->n; at++)
		fprintf(out, ",%" PRId64,
			writer->instants.charges.at[at->charge].state < BLOCKED ? at->weight_ns
										: 0);
	fprintf(out, "],\"length\":%zu}", instants->n);
}

/* Two hosts may use one id, so those of several are numbered anew. The names keep the real ones. */
static void write_thread(const struct writer *writer, const struct place *place)
{
	const struct thread *thread = place->thread;
	const instant_list *instants = &writer->instants.threads.at[thread->index];
	const struct instant *last = &instants->at[instants->n - 1];
	const struct place *rank = place_above(place, NODE_RANK);
	bool real = writer->places.counts[NODE_HOST] == 1;
	CLEANUP(freep)
	char *process = rank ? mem_format("%s on %s: %s", rank->name, rank->parent->name,
					  place->parent->name)
			     : mem_string(place->parent->name);
	FILE *out = writer->out;

	fprintf(out, "{\"pid\":\"%" PRId64 "\",\"tid\":%" PRId64 ",\"isMainThread\":%s,",
		real ? thread->pid : place->parent->order, real ? thread->tid : place->order,
		thread->pid == thread->tid ? "true" : "false");
	write_member(out, "name", text_of(place->name));
	write_member(out, "processName", text_of(process));
	fprintf(out, "\"registerTime\":%.6f,\"unregisterTime\":%.6f,",
		milliseconds(instants->at->time_ns), milliseconds(last->time_ns + last->weight_ns));
	fputs("\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
	      "\"pausedRanges\":[],\"markers\":{\"data\":[],\"name\":[],\"startTime\":[],"
	      "\"endTime\":[],\"phase\":[],\"category\":[],\"length\":0},\n",
	      out);
	write_samples(writer, instants);
	fputc('}', out);
}

/* It has no command line, which may hold a secret. */
static json_t *meta_of(const struct writer *writer)
{
	const struct profile *profile = writer->profile;
	const struct component *program =
		profile->processes.n ? profile->processes.at[0]->executable : NULL;
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		json_array_append_new(list, json_pack("{s:s, s:s, s:[s]}", "name", categories[i][0],
						      "color", categories[i][1], "subcategories",
						      "Other"));
	return json_pack("{s:i, s:i, s:o, s:s, s:f, s:f, s:i, s:i, s:b, s:b, s:b, s:b, s:{s:s, "
			 "s:s, s:s}, s:[], s:o}",
			 "preprocessedProfileVersion", PROCESSED_VERSION, "version", GECKO_VERSION,
			 "product", text_of(program ? program->name : "Scaler"), "importedFrom",
			 "Scaler", "interval", milliseconds(INSTANT_NS), "startTime",
			 milliseconds(profile->selected.at[0]->start.realtime_ns), "processType", 0,
			 "stackwalk", 1, "symbolicated", true, "symbolicationNotSupported", true,
			 "usesOnlyOneStackType", true, "sourceCodeIsNotOnSearchfox", true,
			 "sampleUnits", "time", "ms", "eventDelay", "ms", "threadCPUDelta", "ns",
			 "markerSchema", "categories", list);
}

static void table_init(struct columns *table, const char *const *names)
{
	table->columns = json_object();
	for (; *names; names++)
		json_object_set_new(table->columns, *names, json_array());
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void write_profile(struct writer *writer)
{
	const char *separator = "";

	table_init(&writer->strings, NAMES("text"));
	table_init(&writer->sources, NAMES("uuid", "filename"));
	table_init(&writer->resources, NAMES("type", "lib", "name", "host"));
	table_init(&writer->functions, NAMES("name", "resource", "source", "isJS", "relevantForJS",
					     "lineNumber", "columnNumber"));
	table_init(&writer->symbols, NAMES("name", "libIndex", "address", "functionSize"));
	table_init(&writer->frames, NAMES("func", "line", "inlineDepth", "nativeSymbol", "category",
					  "subcategory", "address", "innerWindowID", "column"));
	writer->libraries = json_array();
	fputc('{', writer->out);
	write_member(writer->out, "meta", meta_of(writer));
	write_shared(writer);
	write_member(writer->out, "libs", TAKE(writer->libraries));
	fputs("\"threads\":[", writer->out);
	profile_each(place, &writer->places.all) {
		if (!place->thread || !place->parent)
			continue;
		fputs(separator, writer->out);
		write_thread(writer, place);
		separator = ",\n";
	}
	fputs("]}\n", writer->out);
}

static void writer_release(struct writer *writer)
{
	struct columns *const tables[] = { &writer->strings,   &writer->sources, &writer->resources,
					   &writer->functions, &writer->symbols, &writer->frames };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		json_decref(tables[i]->columns);
		index_free(&tables[i]->index, free);
	}
	places_release(&writer->places);
	instants_release(&writer->instants);
}

static int write_firefox(const struct export_job *job, struct error *err)
{
	CLEANUP(writer_release) struct writer writer = { .out = job->out };
	int rc = request_load(job->request, &writer.profile, err)
			 ?: instants_init(&writer.instants, writer.profile, err);

	if (rc < 0)
		return rc;
	places_find(&writer.places, writer.profile, instants_has_thread, &writer.instants);
	if (!writer.places.all.n)
		return error_set(err, -ENODATA, "no thread has any time to export");
	export_warn(writer.profile);
	write_profile(&writer);
	return 0;
}

const struct export_format firefox_export = {
	.name = "firefox",
	.write = write_firefox,
};
