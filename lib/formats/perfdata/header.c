#include "lib/formats/perfdata/header.h"

#include <errno.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/table.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/decode.h"
#include "lib/formats/perfdata/format.h"
#include "lib/formats/perfdata/stream.h"

#define EVENTS_MAX 16384
#define IDS_MAX (1U << 20)
#define ARGS_MAX 65536
#define SECTION_MAX (64U << 20)

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CPUDESC,
	FEATURE_CPUID,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC,
	FEATURE_DIR_FORMAT = 24,
};

struct build_id {
	char hex[2 * PERF_BUILD_ID_MAX + 1];
	UT_hash_handle hh;
	char path[];
};

static uint8_t reverse_bits(uint8_t byte)
{
	uint8_t reversed = 0;

	for (int i = 0; i < 8; i++)
		reversed |= (byte >> i & 1) << (7 - i);
	return reversed;
}

/* Converts the fields that anything here uses. */
static void swap_attr(struct perf_event_attr *attr)
{
	uint8_t *flags = (uint8_t *)attr + offsetof(struct perf_event_attr, read_format) + 8;

	attr->type = bswap_32(attr->type);
	attr->size = bswap_32(attr->size);
	attr->config = bswap_64(attr->config);
	attr->sample_period = bswap_64(attr->sample_period);
	attr->sample_type = bswap_64(attr->sample_type);
	attr->read_format = bswap_64(attr->read_format);
	attr->branch_sample_type = bswap_64(attr->branch_sample_type);
	attr->sample_regs_user = bswap_64(attr->sample_regs_user);
	attr->clockid = (int32_t)bswap_32(attr->clockid);
	for (int i = 0; i < 8; i++)
		flags[i] = reverse_bits(flags[i]);
}

static bool add_event(struct header *h, const void *attr, size_t attr_size, struct fields ids)
{
	size_t n_ids = ids.c.left / sizeof(uint64_t);

	if (h->events.n == EVENTS_MAX || n_ids > IDS_MAX - h->n_ids)
		return false;

	struct perf_event *event = vec_add(&h->events);
	uint64_t *copy = mem_zeroed(n_ids + 1, sizeof(*copy));

	memcpy(&event->attr, attr, MIN(attr_size, sizeof(event->attr)));
	if (h->swap)
		swap_attr(&event->attr);
	for (size_t i = 0; i < n_ids; i++)
		copy[i] = fields_u64(&ids);
	event->ids = copy;
	event->n_ids = n_ids;
	h->n_ids += n_ids;
	perf_decoder_add(h->decoder, event);
	return true;
}

static void set_text(const char **text, char *value)
{
	free((char *)*text);
	*text = value;
}

/* A length, and then that many bytes of text and padding. The caller frees it. */
static char *take_text(struct fields *f)
{
	uint32_t size = fields_u32(f);
	const char *bytes = cursor_take(&f->c, size);

	return bytes ? mem_format("%.*s", (int)size, bytes) : mem_string("");
}

static void read_event_names(struct header *h, struct fields *f)
{
	uint32_t count = fields_u32(f), attr_size = fields_u32(f);

	for (size_t i = 0; i < count && i < h->events.n && !f->c.overrun; i++) {
		cursor_take(&f->c, attr_size);

		uint32_t n_ids = fields_u32(f);
		CLEANUP(freep) char *name = take_text(f);
		struct fields ids = *f;
		size_t event = i;

		if (fields_words(f, n_ids) && n_ids)
			perf_decoder_find(h->decoder, fields_u64(&ids), &event);
		if (*name)
			set_text(&h->events.at[event].name, TAKE(name));
	}
}

static void read_args(struct header *h, struct fields *f)
{
	uint32_t count = fields_u32(f);

	while (count-- && f->c.left && h->args.n < ARGS_MAX)
		*vec_add(&h->args) = take_text(f);
	h->facts.args = h->args.at;
	h->facts.n_args = h->args.n;
}

static struct build_id *find_build_id(const struct header *h, const char *path)
{
	struct build_id *entry;

	HASH_FIND_STR(h->build_ids, path, entry);
	return entry;
}

const char *header_build_id(const struct header *h, const char *path)
{
	const struct build_id *entry = find_build_id(h, path);

	return entry ? entry->hex : NULL;
}

static void read_build_id(struct header *h, const void *raw)
{
	struct fields f = record_body(raw, h->swap);
	const uint8_t *pid_and_id = cursor_take(&f.c, 4 + PERF_BUILD_ID_MAX + 4);
	const char *path = cursor_string(&f.c);

	if (f.c.overrun || find_build_id(h, path))
		return;

	struct build_id *entry = mem_zeroed(1, sizeof(*entry) + strlen(path) + 1);
	const uint8_t *id = pid_and_id + 4;
	size_t size = PERF_BUILD_ID_MAX;

	/* Older versions of perf give no size, and pad a short id with zeroes. */
	if (record_header(raw, h->swap).misc & 1U << 15)
		size = id[PERF_BUILD_ID_MAX];
	else
		while (size && !memcmp(id + size - 4, "\0\0\0", 4))
			size -= 4;
	build_id_to_hex(entry->hex, id, size);
	memcpy(entry->path, path, strlen(path) + 1);
	HASH_ADD_STR(h->build_ids, path, entry);
}

static void read_build_ids(struct header *h, struct fields *f)
{
	while (f->c.left >= sizeof(struct perf_event_header)) {
		size_t size = record_header(f->c.at, h->swap).size;
		const void *raw = cursor_take(&f->c, size);

		if (!raw || !size)
			return;
		read_build_id(h, raw);
	}
}

void header_take_tracing_data(struct header *h, const void *bytes, size_t size)
{
	if (h->facts.tracing_data || !size)
		return;
	h->facts.tracing_data = memcpy(mem_zeroed(size, 1), bytes, size);
	h->facts.tracing_size = size;
}

static void read_feature(struct header *h, uint64_t feature, struct fields *f)
{
	const char **texts[] = {
		[FEATURE_HOSTNAME] = &h->facts.host,        [FEATURE_OSRELEASE] = &h->facts.kernel,
		[FEATURE_VERSION] = &h->facts.perf_version, [FEATURE_ARCH] = &h->facts.arch,
		[FEATURE_CPUDESC] = &h->facts.cpu,          [FEATURE_CPUID] = &h->facts.cpu_id,
	};

	if (feature < ARRAY_SIZE(texts) && texts[feature]) {
		set_text(texts[feature], take_text(f));
	} else if (feature == PERF_FEATURE_TRACING_DATA) {
		header_take_tracing_data(h, f->c.at, f->c.left);
	} else if (feature == FEATURE_BUILD_ID) {
		read_build_ids(h, f);
	} else if (feature == FEATURE_NRCPUS) {
		fields_u32(f); /* those that could come online */
		h->facts.cpus = fields_u32(f);
	} else if (feature == FEATURE_CMDLINE) {
		read_args(h, f);
	} else if (feature == FEATURE_EVENT_DESC) {
		read_event_names(h, f);
	}
}

static void take_attr(struct header *h, struct fields f)
{
	struct fields start = f;

	fields_u32(&start);

	uint32_t stated = fields_u32(&start), size = MAX(stated, PERF_ATTR_SIZE_VER0);
	const void *attr = cursor_take(&f.c, size);

	if (!attr || !add_event(h, attr, size, f))
		h->damage = "some of its events cannot be read";
}

static void take_update(struct header *h, struct fields f)
{
	uint64_t what = fields_u64(&f), id = fields_u64(&f);
	const char *name = cursor_string(&f.c);
	size_t event;

	if (what == PERF_EVENT_UPDATE_NAME && *name && perf_decoder_find(h->decoder, id, &event))
		set_text(&h->events.at[event].name, mem_string(name));
}

void header_take_late_record(struct header *h, const void *raw)
{
	if (record_header(raw, h->swap).type == PERF_FILE_BUILD_ID)
		read_build_id(h, raw);
}

void header_take_record(struct header *h, const void *raw)
{
	struct fields f = record_body(raw, h->swap);
	uint32_t type = record_header(raw, h->swap).type;

	if (type == PERF_FILE_ATTR)
		take_attr(h, f);
	else if (type == PERF_FILE_EVENT_UPDATE)
		take_update(h, f);
	else if (type == PERF_FILE_FEATURE)
		read_feature(h, fields_u64(&f), &f);
	else
		header_take_late_record(h, raw);
}

static struct perf_section take_section(struct fields *f)
{
	uint64_t offset = fields_u64(f);

	return (struct perf_section){ offset, fields_u64(f) };
}

/* The section's bytes, which the caller frees, or NULL. */
static void *load(struct stream *s, struct perf_section section, struct fields *f)
{
	if (section.size > MIN(s->size, SECTION_MAX))
		return NULL;

	CLEANUP(freep) void *bytes = mem_zeroed(section.size + 1, 1);

	*f = fields_over(bytes, section.size, s->swap);
	return stream_read(s, section.offset, bytes, section.size) ? TAKE(bytes) : NULL;
}

static bool read_attrs(struct header *h, struct stream *s, struct perf_section section,
		       uint64_t entry_size)
{
	struct fields f, ids;
	CLEANUP(freep) void *table = load(s, section, &f);

	if (!table || entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_section))
		return false;
	while (f.c.left >= entry_size) {
		size_t attr_size = entry_size - sizeof(struct perf_section);
		const void *attr = cursor_take(&f.c, attr_size);
		CLEANUP(freep) void *bytes = load(s, take_section(&f), &ids);

		if (!bytes || !add_event(h, attr, attr_size, ids))
			return false;
	}
	return true;
}

/* After the records comes a table of sections, one for each bit that is set. */
static void read_features(struct header *h, struct stream *s, uint64_t offset, uint64_t bits)
{
	for (unsigned feature = 0; feature <= FEATURE_EVENT_DESC; feature++) {
		if (!(bits >> feature & 1))
			continue;

		struct perf_section entry = { offset, sizeof(entry) };
		struct fields f;
		CLEANUP(freep) void *place = load(s, entry, &f);
		CLEANUP(freep) void *bytes = place ? load(s, take_section(&f), &f) : NULL;

		if (bytes)
			read_feature(h, feature, &f);
		else
			h->damage = "its event names or build ids are cut off";
		offset += sizeof(entry);
	}
}

/* The bits are an array of longs, whose size the file does not give. perf always names the host. */
static uint64_t take_feature_bits(struct fields *f)
{
	struct fields as_32_bits = *f;
	uint64_t bits = fields_u64(f);

	return !f->swap || bits >> FEATURE_HOSTNAME & 1 ? bits : fields_u32(&as_32_bits);
}

static int read_file_mode(struct header *h, struct stream *s, uint64_t size, const char *name,
			  struct error *err)
{
	uint8_t bytes[sizeof(struct perf_file_header) - PERF_PIPE_HEADER_SIZE] = { 0 };
	struct fields f = fields_over(bytes, sizeof(bytes), h->swap);

	if (s->size == STREAM_ENDLESS)
		return error_set(err, -ESPIPE,
				 "%s is a pipe, but holds a perf.data in file mode; give its path",
				 name);
	if (size < offsetof(struct perf_file_header, features) ||
	    !stream_read(s, PERF_PIPE_HEADER_SIZE, bytes,
			 MIN(sizeof(bytes), size - PERF_PIPE_HEADER_SIZE)))
		return error_set(err, -EBADMSG, "%s is damaged: its header is incomplete", name);

	uint64_t attr_size = fields_u64(&f);
	struct perf_section attrs = take_section(&f), data = take_section(&f);

	take_section(&f);

	uint64_t features = take_feature_bits(&f);

	h->has_parts = features >> FEATURE_DIR_FORMAT & 1;
	if (!read_attrs(h, s, attrs, attr_size))
		return error_set(err, -EBADMSG, "%s is damaged: its events cannot be read", name);
	if (data.size)
		read_features(h, s, data.offset + data.size, features);
	else
		h->damage = "perf did not finish writing it";
	stream_select(s, data.offset, data.size ? data.size : STREAM_ENDLESS);
	return 0;
}

bool perf_is_data(const void *bytes, size_t size)
{
	struct cursor c = cursor_over(bytes, size);
	uint64_t magic = cursor_u64(&c);

	return magic == PERF_MAGIC || magic == bswap_64(PERF_MAGIC) ||
	       !memcmp(&magic, PERF_MAGIC_V1, sizeof(magic));
}

int header_read(struct header *h, struct stream *s, const char *name, struct error *err)
{
	uint64_t start[2];

	if (!stream_read(s, 0, start, sizeof(start)) || !perf_is_data(start, sizeof(start)))
		return error_set(err, -EBADMSG, "%s is not a perf.data file", name);
	h->swap = s->swap = start[0] == bswap_64(PERF_MAGIC);
	h->decoder = perf_decoder_new(h->swap);

	uint64_t size = h->swap ? bswap_64(start[1]) : start[1];

	if (size != PERF_PIPE_HEADER_SIZE)
		return read_file_mode(h, s, size, name, err);
	stream_select(s, PERF_PIPE_HEADER_SIZE, STREAM_ENDLESS);
	return 0;
}

void header_settle(struct header *h)
{
	vec_each(event, &h->events) {
		if (!event->name)
			event->name = perf_event_default_name(&event->attr);
		event->meaning = perf_event_meaning(&event->attr, event->name);
	}
}

void header_free(struct header *h)
{
	free((void *)h->facts.tracing_data);
	const char *texts[] = { h->facts.host, h->facts.kernel, h->facts.arch,
				h->facts.cpu,  h->facts.cpu_id, h->facts.perf_version };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free((char *)texts[i]);
	vec_each(arg, &h->args)
		free((char *)*arg);
	vec_each(event, &h->events) {
		free((char *)event->name);
		free((uint64_t *)event->ids);
	}
	vec_free(&h->args);
	vec_free(&h->events);
	TABLE_FREE(h->build_ids, free);
	perf_decoder_free(h->decoder);
}
