#include "lib/formats/perfdata/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/decode.h"
#include "lib/formats/perfdata/format.h"
#include "lib/formats/perfdata/header.h"
#include "lib/formats/perfdata/order.h"
#include "lib/formats/perfdata/stream.h"

#define PARTS_MAX 1024

/* One file of records. perf record --threads writes a folder: "data", and then "data.0" and on. */
struct part {
	struct stream stream;
	struct order order;
	bool ended;
};

struct perf_reader {
	char *name;
	VEC(struct part) parts; /* the first has the header */
	struct header header;
	uint64_t last_time;
	bool sampling; /* a sample has been seen, so all that describes the events has too */
	bool settled;
	uint64_t malformed;
	uint64_t lost_reported, lost_in_all;
	char *damage;
};

static void queue_record(struct perf_reader *r, struct order *order, const void *raw,
			 struct perf_event_header header)
{
	/* If only samples have times, sorting would part them from their maps. */
	bool timed = r->header.events.at[0].attr.sample_id_all;

	r->sampling |= header.type == PERF_RECORD_SAMPLE;
	order_add(order, timed ? perf_decode_time(r->header.decoder, raw) : 0, raw, header.size);
}

static void read_record(struct perf_reader *r, struct part *part)
{
	const void *raw = stream_next(&part->stream);

	if (!raw) {
		part->ended = true;
		order_end(&part->order);
		return;
	}

	struct perf_event_header header = record_header(raw, r->header.swap);

	if (header.type == PERF_FILE_FINISHED_ROUND)
		order_end_round(&part->order);
	else if (header.type >= PERF_FILE_FIRST && r->settled)
		header_take_late_record(&r->header, raw);
	else if (header.type >= PERF_FILE_FIRST)
		header_take_record(&r->header, raw);
	else if (r->header.events.n)
		queue_record(r, &part->order, raw, header);
}

/* Reads until the part has a record ready. False if it has no more. */
static bool fill(struct perf_reader *r, struct part *part)
{
	while (!order_ready(&part->order) && !part->ended)
		read_record(r, part);
	return order_ready(&part->order);
}

static int add_part(struct perf_reader *r, const char *path, struct error *err)
{
	struct stat status;
	int fd = stat(path, &status) < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	/* A named pipe's writer may have come and gone, while the caller looked at its start. */
	if (fd < 0 || fcntl(fd, F_SETFL, 0) < 0)
		return error_from_errno(err, "cannot open %s", path);
	vec_add(&r->parts)->stream = (struct stream){
		.fd = fd,
		.size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : STREAM_ENDLESS,
		.swap = r->header.swap,
		.end = STREAM_ENDLESS,
	};
	return 0;
}

static int add_other_parts(struct perf_reader *r, struct error *err)
{
	int rc = 0;

	while (!rc && r->parts.n <= PARTS_MAX) {
		CLEANUP(freep) char *path = mem_format("%s.%zu", r->name, r->parts.n - 1);

		rc = add_part(r, path, err);
	}
	vec_each(part, &r->parts)
		part->order.peers = r->parts.n - 1;
	if (!rc)
		return error_set(err, -E2BIG, "%s has more than %d parts", r->name, PARTS_MAX);
	return rc == -ENOENT && r->parts.n > 1 ? 0 : rc;
}

static int read_header(struct perf_reader *r, struct error *err)
{
	struct part *first = r->parts.at;
	int rc = header_read(&r->header, &first->stream, r->name, err);

	if (rc < 0)
		return rc;
	while (!r->sampling && !first->ended && !order_ready(&first->order))
		read_record(r, first);
	if (!r->header.events.n)
		return error_set(err, -EBADMSG, "%s is damaged: it describes no events", r->name);
	header_take_tracing_data(&r->header, first->stream.tracing_data.at,
				 first->stream.tracing_data.n);
	header_settle(&r->header);
	r->settled = true;
	return 0;
}

int perf_reader_open(const char *path, struct perf_reader **out, struct error *err)
{
	CLEANUP(perf_reader_closep) struct perf_reader *r = NEW(struct perf_reader);
	struct stat status;
	bool folder = !stat(path, &status) && S_ISDIR(status.st_mode);

	r->name = mem_format("%s%s", path, folder ? "/" PERF_FOLDER_FILE : "");

	int rc = add_part(r, r->name, err);

	if (!rc)
		rc = read_header(r, err);
	if (!rc && r->header.has_parts)
		rc = add_other_parts(r, err);
	if (!rc)
		*out = TAKE(r);
	return rc;
}

int perf_reader_open_memory(const void *bytes, size_t size, struct perf_reader **out,
			    struct error *err)
{
	CLEANUP(perf_reader_closep) struct perf_reader *r = NEW(struct perf_reader);

	r->name = mem_string("the input");
	vec_add(&r->parts)->stream = (struct stream){ .fd = -1, .memory = bytes, .size = size };

	int rc = read_header(r, err);

	if (!rc)
		*out = TAKE(r);
	return rc;
}

void perf_reader_close(struct perf_reader *r)
{
	if (!r)
		return;
	vec_each(part, &r->parts) {
		stream_free(&part->stream);
		order_free(&part->order);
	}
	vec_free(&r->parts);
	header_free(&r->header);
	free(r->damage);
	free(r->name);
	free(r);
}

const struct perf_event *perf_reader_events(const struct perf_reader *r, size_t *count)
{
	*count = r->header.events.n;
	return r->header.events.at;
}

const struct perf_facts *perf_reader_facts(const struct perf_reader *r)
{
	return &r->header.facts;
}

static const void *next_in_order(struct perf_reader *r)
{
	struct order *oldest = NULL;

	vec_each(part, &r->parts)
		if (fill(r, part) && (!oldest || order_time(&part->order) < order_time(oldest)))
			oldest = &part->order;
	if (!oldest)
		return NULL;
	r->last_time = MAX(r->last_time, order_time(oldest));
	return order_take(oldest);
}

/*
 * perf ends by writing each event's total of lost samples, with no time. LOST records have told of
 * most of them already, so the totals are held back, and only their excess is passed on.
 */
static bool is_new_loss(struct perf_reader *r, const struct perf_item *item)
{
	bool total = !item->time &&
		     record_header(item->raw, r->header.swap).type == PERF_RECORD_LOST_SAMPLES;

	*(total ? &r->lost_in_all : &r->lost_reported) += item->lost.count;
	return !total;
}

static bool take_unreported_loss(struct perf_reader *r, struct perf_item *item)
{
	if (r->lost_in_all <= r->lost_reported)
		return false;
	*item = (struct perf_item){
		PERF_KIND_LOST,       PERF_UNKNOWN,
		PERF_UNKNOWN,         PERF_UNKNOWN,
		.time = r->last_time, .lost.count = r->lost_in_all - r->lost_reported
	};
	r->lost_reported = r->lost_in_all;
	return true;
}

static void add_build_id(const struct perf_reader *r, struct perf_item *item)
{
	const char *hex = header_build_id(&r->header, item->map.path);

	if (hex && !*item->map.build_id)
		memcpy(item->map.build_id, hex, sizeof(item->map.build_id));
}

static void describe_damage(struct perf_reader *r)
{
	const char *cause = r->header.damage;

	vec_each(part, &r->parts)
		if (part->stream.damage)
			cause = part->stream.damage;
	if (r->damage)
		return;
	if (cause)
		r->damage = mem_format("%s is incomplete: %s", r->name, cause);
	else if (r->malformed)
		r->damage = mem_format("%s is damaged: %ju of its records cannot be read", r->name,
				       (uintmax_t)r->malformed);
}

bool perf_reader_next(struct perf_reader *r, struct perf_item *item)
{
	if (perf_decode_derived(r->header.decoder, item))
		return true;
	for (const void *raw; (raw = next_in_order(r));) {
		if (!perf_decode(r->header.decoder, raw, item)) {
			r->malformed++;
			continue;
		}
		if (item->kind == PERF_KIND_MAP)
			add_build_id(r, item);
		if (item->kind == PERF_KIND_LOST ? is_new_loss(r, item)
						 : item->kind != PERF_KIND_OTHER)
			return true;
	}
	describe_damage(r);
	return take_unreported_loss(r, item);
}

const char *perf_reader_damage(const struct perf_reader *r)
{
	return r->damage;
}

double perf_reader_progress(const struct perf_reader *r)
{
	double done = 0, all = 0;

	vec_each(part, &r->parts) {
		const struct stream *s = &part->stream;
		uint64_t end = MIN(s->end, s->size);

		if (s->size == STREAM_ENDLESS)
			return 0;
		done += (double)(part->ended ? end : MIN(s->position, end));
		all += (double)end;
	}
	return all > 0 ? done / all : 1;
}
