/* The parts of perf.data that perf defines and the kernel's headers do not, and its byte order. */
#pragma once

#include <byteswap.h>
#include <linux/perf_event.h>

#include "lib/base/cursor.h"

#define PERF_MAGIC 0x32454c4946524550ULL /* "PERFILE2" on a little-endian CPU */
#define PERF_MAGIC_V1 "PERFFILE"
#define PERF_PIPE_HEADER_SIZE 16
#define PERF_RECORD_SIZE_MAX 65535
#define PERF_BUILD_ID_MAX 20

enum {
	PERF_FILE_FIRST = 64, /* lower types are the kernel's */
	PERF_FILE_ATTR = 64,
	PERF_FILE_TRACING_DATA = 66,
	PERF_FILE_BUILD_ID = 67,
	PERF_FILE_FINISHED_ROUND = 68,
	PERF_FILE_AUXTRACE = 71,
	PERF_FILE_EVENT_UPDATE = 78,
	PERF_FILE_FEATURE = 80,
	PERF_FILE_COMPRESSED = 81,
	PERF_FILE_COMPRESSED2 = 83,
};

#define PERF_EVENT_UPDATE_NAME 2
#define PERF_FEATURE_TRACING_DATA 1

struct perf_section {
	uint64_t offset, size;
};

struct perf_file_header {
	uint64_t magic, size, attr_size;
	struct perf_section attrs, data, event_types;
	uint64_t features[4];
};

/* A cursor over bytes that another CPU may have written. */
struct fields {
	struct cursor c;
	bool swap;
};

static inline struct fields fields_over(const void *bytes, size_t size, bool swap)
{
	return (struct fields){ cursor_over(bytes, size), swap };
}

static inline uint32_t fields_u32(struct fields *f)
{
	uint32_t value = cursor_u32(&f->c);

	return f->swap ? bswap_32(value) : value;
}

static inline uint64_t fields_u64(struct fields *f)
{
	uint64_t value = cursor_u64(&f->c);

	return f->swap ? bswap_64(value) : value;
}

/* Takes `count` 64-bit words. */
static inline const void *fields_words(struct fields *f, uint64_t count)
{
	return cursor_take(&f->c, count > UINT32_MAX ? UINT64_MAX : count * sizeof(uint64_t));
}

static inline struct perf_event_header record_header(const void *raw, bool swap)
{
	struct perf_event_header header;

	memcpy(&header, raw, sizeof(header));
	if (swap)
		return (struct perf_event_header){ bswap_32(header.type), bswap_16(header.misc),
						   bswap_16(header.size) };
	return header;
}

/* What follows the header of a record that is known to be whole. */
static inline struct fields record_body(const void *raw, bool swap)
{
	struct fields f = fields_over(raw, record_header(raw, swap).size, swap);

	cursor_take(&f.c, sizeof(struct perf_event_header));
	return f;
}

static inline void build_id_to_hex(char hex[2 * PERF_BUILD_ID_MAX + 1], const uint8_t *bytes,
				   size_t size)
{
	for (size_t i = 0; i < size && i < PERF_BUILD_ID_MAX; i++) {
		*hex++ = "0123456789abcdef"[bytes[i] >> 4];
		*hex++ = "0123456789abcdef"[bytes[i] & 15];
	}
	*hex = '\0';
}
