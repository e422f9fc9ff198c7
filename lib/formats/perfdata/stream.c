#include "lib/formats/perfdata/stream.h"

#include <errno.h>
#include <sys/param.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/format.h"

#define TRACING_DATA_MAX (16 << 20)
#define BUFFER_SIZE ((size_t)256 * 1024)

/* Real records differ, if only in their times, and so cannot shrink to a fraction of a byte. */
#define RECORDS_PER_PACKED_BYTE 8

static const char CUT_SHORT[] = "it is cut short";

/* Returns 0 at the end, and on failure. */
static size_t read_some(struct stream *s, uint64_t offset, void *out, size_t size)
{
	if (offset >= s->size)
		return 0;
	size = MIN(size, s->size - offset);
	if (s->fd < 0) {
		memcpy(out, s->memory + offset, size);
		return size;
	}

	ssize_t got = TEMP_FAILURE_RETRY(s->size == STREAM_ENDLESS
						 ? read(s->fd, out, size)
						 : pread(s->fd, out, size, (off_t)offset));

	if (got < 0)
		s->damage = "reading it failed";
	return MAX(got, 0);
}

bool stream_read(struct stream *s, uint64_t offset, void *out, size_t size)
{
	for (size_t done = 0, got; done < size; done += got) {
		got = read_some(s, offset + done, (uint8_t *)out + done, size - done);
		if (!got)
			return false;
	}
	return true;
}

void stream_select(struct stream *s, uint64_t offset, uint64_t size)
{
	s->position = offset;
	if (__builtin_add_overflow(offset, size, &s->end))
		s->end = STREAM_ENDLESS;
}

static void make_room(struct stream_buffer *b)
{
	if (!b->bytes)
		b->bytes = mem_resize(NULL, BUFFER_SIZE, 1);
	memmove(b->bytes, b->bytes + b->start, b->end - b->start);
	b->end -= b->start;
	b->start = 0;
}

/* Takes a record if the buffer holds the whole of one. */
static const void *take_record(struct stream *s, struct stream_buffer *b)
{
	if (b->end - b->start < sizeof(struct perf_event_header))
		return NULL;

	const uint8_t *record = b->bytes + b->start;
	size_t size = record_header(record, s->swap).size;

	if (size < sizeof(struct perf_event_header))
		s->damage = "a record has an impossible size";
	if (s->damage || size > b->end - b->start)
		return NULL;
	b->start += size;
	return record;
}

static bool refill(struct stream *s)
{
	struct stream_buffer *b = &s->plain;

	make_room(b);

	size_t wanted = MIN(BUFFER_SIZE - b->end, s->end - s->position);
	size_t got = read_some(s, s->position, b->bytes + b->end, wanted);

	b->end += got;
	s->position += got;
	return got;
}

static const void *next_plain(struct stream *s)
{
	const void *record;

	while (!(record = take_record(s, &s->plain)) && !s->damage) {
		if (refill(s))
			continue;
		if (s->plain.end || s->inflated.end > s->inflated.start ||
		    (s->end != STREAM_ENDLESS && s->position < s->end))
			s->damage = CUT_SHORT;
		break;
	}
	return record;
}

/* All compressed records form one zstd stream, and the records inside may straddle them. */
static const void *next_inflated(struct stream *s)
{
	struct stream_buffer *b = &s->inflated;
	const void *record;

	while (!(record = take_record(s, b)) && s->inflating && !s->damage) {
		make_room(b);

		ZSTD_outBuffer out = { b->bytes, BUFFER_SIZE, b->end };

		if (ZSTD_isError(ZSTD_decompressStream(s->zstd, &out, &s->packed)))
			s->damage = "its compressed data is damaged";
		s->inflating = s->packed.pos < s->packed.size || out.pos == out.size;
		b->end = out.pos;
	}
	if (record && !s->record_allowance--)
		s->damage = "its compressed data expands beyond reason";
	return record;
}

static void start_inflating(struct stream *s, struct fields body, uint64_t size)
{
	const void *bytes = cursor_take(&body.c, size);

	if (!s->zstd)
		s->zstd = ZSTD_createDStream();
	if (!bytes || !s->zstd) {
		s->damage = "its compressed data is damaged";
		return;
	}
	s->packed = (ZSTD_inBuffer){ bytes, size, 0 };
	s->inflating = true;
	s->record_allowance += size * RECORDS_PER_PACKED_BYTE;
}

static void skip(struct stream *s, uint64_t size)
{
	struct stream_buffer *b = &s->plain;

	while (size > b->end - b->start) {
		size -= b->end - b->start;
		b->start = b->end;
		if (!refill(s)) {
			s->damage = CUT_SHORT;
			return;
		}
	}
	b->start += size;
}

static void take_tracing_data(struct stream *s, uint64_t size)
{
	struct stream_buffer *b = &s->plain;

	for (; size && s->tracing_data.n < TRACING_DATA_MAX && (b->start < b->end || refill(s));
	     size--)
		*vec_add(&s->tracing_data) = b->bytes[b->start++];
	skip(s, size);
}

/* Deals with a record that wraps others, or that is followed by bytes its size leaves out. */
static bool unwrap(struct stream *s, const void *record)
{
	struct fields body = record_body(record, s->swap);
	uint64_t size;

	switch (record_header(record, s->swap).type) {
	case PERF_FILE_COMPRESSED:
		start_inflating(s, body, body.c.left);
		return true;
	case PERF_FILE_COMPRESSED2:
		size = fields_u64(&body);
		start_inflating(s, body, size);
		return true;
	case PERF_FILE_TRACING_DATA:
		take_tracing_data(s, fields_u32(&body));
		return true;
	case PERF_FILE_AUXTRACE:
		skip(s, fields_u64(&body));
		return true;
	default:
		return false;
	}
}

const void *stream_next(struct stream *s)
{
	while (!s->damage) {
		const void *record = next_inflated(s);

		if (record)
			return record;
		record = next_plain(s);
		if (!record || !unwrap(s, record))
			return record;
	}
	return NULL;
}

void stream_free(struct stream *s)
{
	ZSTD_freeDStream(s->zstd);
	vec_free(&s->tracing_data);
	free(s->plain.bytes);
	free(s->inflated.bytes);
	fd_closep(&s->fd);
}
