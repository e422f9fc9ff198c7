#include "lib/formats/recording/codec.h"

#include <endian.h>
#include <zstd.h>

#include "lib/base/cursor.h"
#include "lib/base/util.h"

#define VARINT_BITS 7
#define VARINT_MORE 0x80

/* A record's struct is all integers up to its first string, and all strings from there. */
struct layout {
	uint8_t integers, strings;
};

#define SPLIT_AT(name, offset)                                                     \
	{                                                                          \
		(offset) / sizeof(int64_t),                                        \
			(sizeof(struct record_##name) - (offset)) / sizeof(char *) \
	}
#define INTEGERS(name) SPLIT_AT(name, sizeof(struct record_##name))
#define STRINGS_FROM(name, field) SPLIT_AT(name, offsetof(struct record_##name, field))

static const struct layout layouts[] = {
	[RECORD_FACT] = STRINGS_FROM(fact, key),
	[RECORD_NOTE] = STRINGS_FROM(note, text),
	[RECORD_RUN] = STRINGS_FROM(run, perf_file),
	[RECORD_RUN_END] = INTEGERS(run_end),
	[RECORD_COST] = INTEGERS(cost),
	[RECORD_OBJECT] = STRINGS_FROM(object, name),
	[RECORD_FUNCTION] = STRINGS_FROM(function, name),
	[RECORD_SITE] = STRINGS_FROM(site, symbol),
	[RECORD_PROCESS] = INTEGERS(process),
	[RECORD_THREAD] = STRINGS_FROM(thread, name),
	[RECORD_THREAD_END] = INTEGERS(thread_end),
	[RECORD_EPOCH] = INTEGERS(epoch),
	[RECORD_CALLS] = INTEGERS(calls),
	[RECORD_OFF_CPU] = INTEGERS(off_cpu),
	[RECORD_STRETCH] = INTEGERS(stretch),
	[RECORD_WAIT] = INTEGERS(wait),
	[RECORD_MARK] = INTEGERS(mark),
	[RECORD_EVENT_TOTAL] = STRINGS_FROM(event_total, name),
	[RECORD_JIT_CODE] = STRINGS_FROM(jit_code, name),
	[RECORD_LABEL] = STRINGS_FROM(label, text),
	[RECORD_WAKES] = INTEGERS(wakes),
	[RECORD_SYSCALLS] = INTEGERS(syscalls),
	[RECORD_ITERATION] = INTEGERS(iteration),
	[RECORD_LATENCY] = INTEGERS(latency),
	[RECORD_SPAN] = INTEGERS(span),
	[RECORD_SPAN_CALLS] = INTEGERS(span_calls),
	[RECORD_STEP] = INTEGERS(step),
	[RECORD_WAIT_SUM] = INTEGERS(wait),
	[RECORD_SAMPLES] = STRINGS_FROM(samples, name),
	[RECORD_HELD] = INTEGERS(held),
	[RECORD_GAUGE] = INTEGERS(gauge),
	[RECORD_LINE] = STRINGS_FROM(line, function),
	[RECORD_SOURCE] = STRINGS_FROM(source, path),
	[RECORD_UNCOUNTED] = STRINGS_FROM(uncounted, name),
	[RECORD_UNRESOLVED] = INTEGERS(unresolved),
	[RECORD_EVENT] = STRINGS_FROM(event, name),
	[RECORD_LOCATION] = STRINGS_FROM(location, path),
	[RECORD_STACK] = INTEGERS(stack),
	[RECORD_SAMPLE] = INTEGERS(sample),
	[RECORD_COMPILER] = INTEGERS(compiler),
	[RECORD_OPERATION] = INTEGERS(operation),
};

_Static_assert(ARRAY_SIZE(layouts) == RECORD_KINDS, "every kind needs a line in layouts");

static size_t integer_offset(size_t i)
{
	return offsetof(struct record, fact) + i * sizeof(int64_t);
}

static size_t string_offset(struct layout layout, size_t i)
{
	return integer_offset(layout.integers) + i * sizeof(char *);
}

static int64_t integer_of(const struct record *record, size_t i)
{
	int64_t value;

	memcpy(&value, (const char *)record + integer_offset(i), sizeof(value));
	return value;
}

static uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; value >= VARINT_MORE; value >>= VARINT_BITS)
		*out++ = value | VARINT_MORE;
	*out++ = value;
	return out;
}

static uint64_t take_varint(struct cursor *in)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += VARINT_BITS) {
		const uint8_t *byte = cursor_take(in, 1);

		if (!byte)
			break;
		value |= (uint64_t)(*byte & ~VARINT_MORE) << shift;
		if (!(*byte & VARINT_MORE))
			return value;
	}
	in->overrun = true;
	return 0;
}

static uint64_t zigzag(int64_t value)
{
	return value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
}

static int64_t unzigzag(uint64_t value)
{
	return (int64_t)(value & 1 ? ~(value >> 1) : value >> 1);
}

uint8_t *codec_encode(const struct record *record, uint8_t *out)
{
	struct layout layout = layouts[record->kind];
	size_t integers = layout.integers;

	while (integers && !integer_of(record, integers - 1))
		integers--;
	out = put_varint(out, record->kind);
	out = put_varint(out, integers);
	out = put_varint(out, layout.strings);
	for (size_t i = 0; i < integers; i++)
		out = put_varint(out, zigzag(integer_of(record, i)));
	for (size_t i = 0; i < layout.strings; i++) {
		const char *text;

		memcpy(&text, (const char *)record + string_offset(layout, i), sizeof(text));
		if (text)
			out = mempcpy(out, text, strnlen(text, RECORD_STRING_MAX));
		*out++ = '\0';
	}
	return out;
}

bool codec_decode(struct cursor *in, struct record *out)
{
	uint64_t kind = take_varint(in);
	uint64_t integers = take_varint(in);
	uint64_t strings = take_varint(in);

	if (!kind || integers > RECORD_FIELDS_MAX || strings > RECORD_FIELDS_MAX)
		return false;
	memset(out, 0, sizeof(*out));
	out->kind = kind < RECORD_KINDS ? kind : 0;

	struct layout layout = layouts[out->kind];

	for (size_t i = 0; i < integers; i++) {
		int64_t value = unzigzag(take_varint(in));

		if (i < layout.integers)
			memcpy((char *)out + integer_offset(i), &value, sizeof(value));
	}
	for (size_t i = 0; i < strings || i < layout.strings; i++) {
		const char *text = i < strings ? cursor_string(in) : "";

		if (strlen(text) > RECORD_STRING_MAX)
			return false;
		if (i < layout.strings)
			memcpy((char *)out + string_offset(layout, i), &text, sizeof(text));
	}
	return !in->overrun;
}

struct frame_header codec_frame_header(uint32_t size)
{
	return (struct frame_header){
		.magic = htole32(ZSTD_MAGIC_SKIPPABLE_START),
		.length = htole32(2 * sizeof(uint32_t)),
		.size = htole32(size),
		.inverted_size = htole32(~size),
	};
}

uint32_t codec_frame_size(const struct frame_header *header)
{
	uint32_t size = le32toh(header->size);
	struct frame_header expected = codec_frame_header(size);

	if (size > ZSTD_COMPRESSBOUND(FRAME_SIZE_MAX))
		return 0;
	return memcmp(header, &expected, sizeof(expected)) == 0 ? size : 0;
}
