#include "lib/formats/tracepoints/formats.h"

#include <endian.h>
#include <stdio.h>
#include <sys/param.h>
#include <traceevent/event-parse.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/format.h"

#define MAGIC "\027\010Dtracing"
#define VERSION "0.5" /* the last without saved command lines */
#define BIG (BYTE_ORDER == BIG_ENDIAN)
#define FORMAT_SIZE_MAX 16384

/* The kernel's, from Linux 4.14 on. */
#define STATE_ASLEEP 0xff
#define STATE_UNINTERRUPTIBLE 2
#define ERRNO_MAX 4095

enum {
	FIELD_TYPE,
	FIELD_FLAGS,
	FIELD_FIRST,
	FIELD_SECOND,
	FIELD_THIRD,
	FIELD_TEXT,
	FIELDS
};

static const struct tracepoint {
	const char *system, *name;
	const char *fields[FIELDS];
} tracepoints[TRACE_KINDS] = {
#define COMMON "common_type", "common_flags"
	[TRACE_SWITCH] = { "sched",
			   "sched_switch",
			   { COMMON, "prev_pid", "next_pid", "prev_state", "next_comm" } },
	[TRACE_WAKING] = { "sched", "sched_waking", { COMMON, "pid" } },
	[TRACE_SYS_ENTER] = { "raw_syscalls", "sys_enter", { COMMON, "id" } },
	[TRACE_SYS_EXIT] = { "raw_syscalls", "sys_exit", { COMMON, "id", "ret" } },
};

struct layout {
	int id;
	size_t size; /* of a payload that holds all of `fields`; 0 if the format is unknown */
	const struct tep_format_field *fields[FIELDS];
};

struct trace_formats {
	struct tep_handle *tep;
	struct layout layouts[TRACE_KINDS];
};

const char *trace_system(enum trace_kind kind)
{
	return tracepoints[kind].system;
}

const char *trace_name(enum trace_kind kind)
{
	return tracepoints[kind].name;
}

static void put_string(FILE *out, const char *text)
{
	fwrite(text, strlen(text) + 1, 1, out);
}

static void put_u32(FILE *out, uint32_t value)
{
	fwrite(&value, sizeof(value), 1, out);
}

static void put_file(FILE *out, const char *text)
{
	uint64_t size = strlen(text);

	fwrite(&size, sizeof(size), 1, out);
	fputs(text, out);
}

void *trace_data_make(const struct trace_texts *texts, size_t *size)
{
	char *data;
	FILE *out = open_memstream(&data, size);
	uint32_t count = 0;

	if (!out)
		abort();
	put_string(out, MAGIC VERSION);
	fputc(BIG, out);
	fputc(sizeof(long), out);
	put_u32(out, getpagesize());
	put_string(out, "header_page");
	put_file(out, texts->header_page);
	put_string(out, "header_event");
	put_file(out, texts->header_event);
	put_u32(out, 0); /* ftrace's own events */
	for (int kind = 0; kind < TRACE_KINDS; kind++)
		count += !!texts->formats[kind];
	put_u32(out, count); /* of systems, which may repeat */
	for (int kind = 0; kind < TRACE_KINDS; kind++) {
		if (!texts->formats[kind])
			continue;
		put_string(out, trace_system(kind));
		put_u32(out, 1);
		put_file(out, texts->formats[kind]);
	}
	put_u32(out, 0); /* kallsyms */
	put_u32(out, 0); /* printk's formats */
	fclose(out);
	return data;
}

static struct layout layout_of(struct tep_event *event, const struct tracepoint *tracepoint)
{
	struct layout layout = { .id = event->id };

	for (int i = 0; i < FIELDS && tracepoint->fields[i]; i++) {
		const struct tep_format_field *field =
			tep_find_any_field(event, tracepoint->fields[i]);

		if (!field || field->offset < 0 || field->size <= 0 ||
		    (i != FIELD_TEXT && (field->size > 8 || !powerof2(field->size))))
			return (struct layout){ 0 };
		layout.fields[i] = field;
		layout.size = MAX(layout.size, (size_t)field->offset + field->size);
	}
	return layout;
}

static bool is_format_of(const char *text, size_t size, const struct tracepoint *tracepoint)
{
	CLEANUP(freep) char *line = mem_format("name: %s\n", tracepoint->name);

	return size >= strlen(line) && !memcmp(text, line, strlen(line));
}

/* Copies a field's line if it is a plain one: words, of which the last may be an array. */
static void copy_field(const char *line, FILE *out)
{
	char words[64], name[64] = "", offset[6], size[6], sign[2];

	if (sscanf(line, "\tfield:%63[^;]; offset:%5[0-9]; size:%5[0-9]; signed:%1[01];", words,
		   offset, size, sign) != 4 ||
	    !strrchr(words, ' ') || sscanf(strrchr(words, ' '), " %63[a-z_]", name) != 1)
		return;
	fprintf(out, "\tfield:%s %s;\toffset:%s;\tsize:%s;\tsigned:%s;\n",
		strncmp(words, "__data_loc ", strlen("__data_loc ")) ? "int" : "__data_loc char[]",
		name, offset, size, sign);
}

/*
 * libtraceevent trusts its input, and part of a format is C that tells how to print the event. So
 * it gets only the fields, with no types. The caller frees the result.
 */
static char *fields_of(const char *text, size_t size, enum trace_kind kind)
{
	CLEANUP(freep) char *copy = mem_format("%.*s", (int)MIN(size, FORMAT_SIZE_MAX), text);
	char *fields, *rest = copy, id[6];
	bool common = true;
	FILE *out = open_memstream(&fields, &size);

	if (!out)
		abort();
	if (sscanf(copy, "name: %*s ID: %5[0-9]", id) == 1)
		fprintf(out, "name: %s\nID: %s\nformat:\n", trace_name(kind), id);
	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (!*line && common)
			fputc('\n', out);
		common &= *line != '\0';
		copy_field(line, out);
	}
	fputs("\nprint fmt: \"\"\n", out);
	fclose(out);
	return fields;
}

static void parse_format(struct trace_formats *formats, enum trace_kind kind, const char *text,
			 size_t size)
{
	CLEANUP(freep) char *fields = fields_of(text, size, kind);
	struct tep_event *event;

	if (!formats->layouts[kind].size &&
	    tep_parse_format(formats->tep, &event, fields, strlen(fields), trace_system(kind)) == 0)
		formats->layouts[kind] = layout_of(event, &tracepoints[kind]);
}

static void read_system(struct trace_formats *formats, const char *system, struct fields *f)
{
	for (uint32_t count = fields_u32(f); count && !f->c.overrun; count--) {
		uint64_t size = fields_u64(f);
		const char *text = cursor_take(&f->c, size);

		for (int kind = 0; text && kind < TRACE_KINDS; kind++)
			if (!strcmp(system, trace_system(kind)) &&
			    is_format_of(text, size, &tracepoints[kind]))
				parse_format(formats, kind, text, size);
	}
}

struct trace_formats *trace_formats_parse(const void *data, size_t size)
{
	struct fields f = fields_over(data, size, false);
	struct trace_formats *formats = NEW(struct trace_formats);
	uint8_t machine[2];

	if (strncmp(cursor_string(&f.c), MAGIC, strlen(MAGIC)) != 0)
		f.c.left = 0;
	cursor_copy(&f.c, machine, sizeof(machine));
	f.swap = !!machine[0] != BIG;
	formats->tep = tep_alloc();
	tep_set_file_bigendian(formats->tep, machine[0] ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(formats->tep, machine[1]);
	fields_u32(&f); /* the page size */
	for (int header = 0; header < 2; header++) {
		cursor_string(&f.c);
		cursor_take(&f.c, fields_u64(&f));
	}
	read_system(formats, "ftrace", &f);
	for (uint32_t count = fields_u32(&f); count && !f.c.overrun; count--)
		read_system(formats, cursor_string(&f.c), &f);
	for (int kind = 0; kind < TRACE_KINDS; kind++)
		if (formats->layouts[kind].size)
			return formats;
	trace_formats_free(formats);
	return NULL;
}

void trace_formats_free(struct trace_formats *formats)
{
	if (formats)
		tep_free(formats->tep);
	free(formats);
}

int trace_formats_id(const struct trace_formats *formats, enum trace_kind kind)
{
	return formats->layouts[kind].size ? formats->layouts[kind].id : -1;
}

/* A field's value with its sign, or 0 if the tracepoint has no such field. */
static int64_t number_in(const struct trace_formats *formats, const struct tep_format_field *field,
			 const char *payload)
{
	uint64_t aligned;

	if (!field)
		return 0;
	memcpy(&aligned, payload + field->offset, field->size);

	uint64_t value = tep_read_number(formats->tep, &aligned, field->size);
	int spare = field->flags & TEP_FIELD_IS_SIGNED ? 64 - 8 * field->size : 0;

	return (int64_t)(value << spare) >> spare;
}

/* Newer kernels may keep a name after the fields, and in the field its length and place. */
static void copy_name(const struct trace_formats *formats, const struct tep_format_field *field,
		      struct cursor payload, char name[TRACE_NAME_SIZE])
{
	size_t offset = field->offset, size = field->size;

	if (field->flags & TEP_FIELD_IS_DYNAMIC && size == sizeof(uint32_t)) {
		uint32_t place = number_in(formats, field, (const char *)payload.at);

		offset = place & UINT16_MAX;
		size = place >> 16;
	}
	cursor_take(&payload, offset);
	cursor_copy(&payload, name, MIN(size, TRACE_NAME_SIZE - 1));
}

static void decode_as(const struct trace_formats *formats, enum trace_kind kind,
		      const void *payload, size_t size, struct trace_event *event)
{
	const struct tep_format_field *const *fields = formats->layouts[kind].fields;
	int64_t flags = number_in(formats, fields[FIELD_FLAGS], payload);
	int64_t first = number_in(formats, fields[FIELD_FIRST], payload);
	int64_t second = number_in(formats, fields[FIELD_SECOND], payload);
	int64_t third = number_in(formats, fields[FIELD_THIRD], payload);

	memset(event, 0, sizeof(*event));
	event->kind = kind;
	event->in_hard_irq = flags & TRACE_FLAG_HARDIRQ;
	event->in_soft_irq = flags & TRACE_FLAG_SOFTIRQ;
	if (kind == TRACE_SWITCH) {
		event->switched.from = first;
		event->switched.to = second;
		event->switched.preempted = !(third & STATE_ASLEEP);
		event->switched.uninterruptible = third & STATE_UNINTERRUPTIBLE;
		copy_name(formats, fields[FIELD_TEXT], cursor_over(payload, size),
			  event->switched.to_name);
	} else if (kind == TRACE_WAKING) {
		event->woken = first;
	} else {
		event->syscall.number = first;
		event->syscall.failed = second < 0 && second >= -ERRNO_MAX;
	}
}

bool trace_decode(const struct trace_formats *formats, const void *payload, size_t size,
		  struct trace_event *event)
{
	for (int kind = 0; payload && kind < TRACE_KINDS; kind++) {
		const struct layout *layout = &formats->layouts[kind];

		if (layout->size && size >= layout->size &&
		    number_in(formats, layout->fields[FIELD_TYPE], payload) == layout->id) {
			decode_as(formats, kind, payload, size, event);
			return true;
		}
	}
	return false;
}
