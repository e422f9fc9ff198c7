#include "lib/runtimes/cpython/codes.h"

#include <sys/param.h>

#include "lib/base/util.h"

#define CODES_MAX (1 << 15)
#define BYTECODE_MAX (16U << 20)
#define LINE_TABLE_MAX (4U << 20)
#define TEXT_MAX 4096 /* characters: the longest path */

/* From a pointer back to its object. A longer function is found once a look has seen it run. */
#define SEARCH_BYTES 4096

#define GENERATOR_FLAGS 0x2a0 /* CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR */

/* In a string's state. */
#define STATE_WIDTH(state) ((state) >> 2 & 7)
#define STATE_COMPACT 0x20
#define STATE_ASCII 0x40

static bool has_type(const struct codes *codes, struct target *target, uint64_t object,
		     uint64_t type)
{
	return target_word(target, object + OBJECT_TYPE) == type + codes->bias;
}

/* For the caller to free; NULL if it is no string. */
static char *read_string(const struct codes *codes, struct target *target, uint64_t object)
{
	const struct layout *layout = &codes->build->layout;
	uint64_t length = target_word(target, object + OBJECT_SIZE);
	uint8_t state = target_byte(target, object + STRING_STATE);
	uint64_t data = object + (state & STATE_ASCII ? layout->ascii_data : layout->unicode_data);
	size_t width = STATE_WIDTH(state);

	if (!has_type(codes, target, object, codes->build->string_type) ||
	    !(state & STATE_COMPACT) || length > TEXT_MAX || !width || width > sizeof(uint32_t))
		return NULL;
	return target_text(target, data, length, width);
}

static bool read_header(const struct codes *codes, struct target *target, uint64_t address,
			struct code_header *header)
{
	const struct layout *layout = &codes->build->layout;

	if (address % sizeof(uint64_t) ||
	    !has_type(codes, target, address, codes->build->code_type))
		return false;
	*header = (struct code_header){
		target_word(target, address + layout->code.name),
		target_word(target, address + layout->code.file),
		target_word(target, address + layout->code.lines),
		address + layout->code.bytecode,
		target_word(target, address + OBJECT_SIZE) * CODE_UNIT,
		(uint32_t)target_int(target, address + layout->code.first_line),
	};
	if (!layout_inlines(layout)) {
		uint64_t bytes = target_word(target, header->start);

		header->start = bytes + BYTES_DATA;
		header->size = target_word(target, bytes + OBJECT_SIZE);
	}
	return header->size && header->size <= BYTECODE_MAX;
}

static bool read_lines(const struct codes *codes, struct target *target, struct code *code)
{
	uint64_t table = code->header.lines, size = target_word(target, table + OBJECT_SIZE);

	if (!has_type(codes, target, table, codes->build->bytes_type) || size > LINE_TABLE_MAX)
		return false;

	CLEANUP(freep) uint8_t *bytes = mem_resize(NULL, size + 1, 1);

	if (!target_read(target, table + BYTES_DATA, bytes, size))
		return false;
	line_table_read(&code->lines, codes->build->layout.minor, cursor_over(bytes, size),
			code->header.first_line);
	return true;
}

static struct code *read_code(const struct codes *codes, const struct occasion *occasion,
			      uint64_t address)
{
	const struct layout *layout = &codes->build->layout;
	struct target *target = occasion->target;
	struct code code = { address, .checked = occasion->round };

	if (!read_header(codes, target, address, &code.header))
		return NULL;

	CLEANUP(freep) char *name = read_string(codes, target, code.header.name);
	CLEANUP(freep) char *file = read_string(codes, target, code.header.file);

	if (!name || !file || !read_lines(codes, target, &code))
		return NULL;
	code.function = functions_get(occasion->functions, name, file, code.header.first_line);
	code.is_generator = target_int(target, address + layout->code.flags) & GENERATOR_FLAGS;
	code.frame_size =
		layout->frame.locals +
		sizeof(uint64_t) * ((uint64_t)target_int(target, address + layout->code.locals) +
				    target_int(target, address + layout->code.stack));
	return memcpy(NEW(struct code), &code, sizeof(code));
}

static void free_code(struct code *code)
{
	vec_free(&code->lines);
	free(code);
}

void codes_free(struct codes *codes)
{
	vec_each(code, &codes->known)
		free_code(*code);
	vec_free(&codes->known);
}

void codes_trim(struct codes *codes)
{
	if (codes->known.n > CODES_MAX)
		codes_free(codes);
}

/*
 * Drops a code whose memory has been put to another use. One that cannot be read at all is kept:
 * the process has ended, and its last samples are still to be named.
 */
static const struct code *check(struct codes *codes, const struct occasion *occasion, size_t place)
{
	struct code **at = &codes->known.at[place], *code = *at;
	struct code_header now;
	uint8_t byte;

	if (code->checked == occasion->round ||
	    !target_read(occasion->target, code->address, &byte, 1) ||
	    (read_header(codes, occasion->target, code->address, &now) &&
	     !memcmp(&now, &code->header, sizeof(now)))) {
		code->checked = occasion->round;
		return code;
	}
	free_code(code);
	memmove(at, at + 1, (--codes->known.n - place) * sizeof(struct code *));
	return NULL;
}

const struct code *codes_at(struct codes *codes, const struct occasion *occasion, uint64_t address)
{
	size_t place = count_upto(&codes->known, ->address, address);

	if (place && codes->known.at[place - 1]->address == address) {
		const struct code *known = check(codes, occasion, place - 1);

		if (known)
			return known;
		place--;
	}

	struct code *code = read_code(codes, occasion, address);

	if (!code)
		return NULL;
	vec_add(&codes->known);
	memmove(codes->known.at + place + 1, codes->known.at + place,
		(codes->known.n - 1 - place) * sizeof(struct code *));
	return codes->known.at[place] = code;
}

const struct code *codes_around(struct codes *codes, const struct occasion *occasion,
				uint64_t pointer, bool search)
{
	size_t place = count_upto(&codes->known, ->address, pointer - 1);
	const struct code *code = place && code_holds(codes->known.at[place - 1], pointer)
					  ? check(codes, occasion, place - 1)
					  : NULL;

	if (code || !search || pointer % CODE_UNIT)
		return code;

	uint64_t type = target_find_before(occasion->target, pointer, SEARCH_BYTES,
					   codes->build->code_type + codes->bias);

	if (!type ||
	    pointer - type > codes->build->layout.code.bytecode +
				     CODE_UNIT * target_word(occasion->target,
							     type - OBJECT_TYPE + OBJECT_SIZE))
		return NULL;
	code = codes_at(codes, occasion, type - OBJECT_TYPE);
	return code && code_holds(code, pointer) ? code : NULL;
}
