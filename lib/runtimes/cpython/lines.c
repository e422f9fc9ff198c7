#include "lib/runtimes/cpython/lines.h"

#include "lib/runtimes/cpython/layout.h"

#define NO_LINE_3_10 INT8_MIN

/* From 3.11, bits 3 to 6 of an entry's first byte, which alone has bit 7. */
enum form {
	FORM_ONE_LINE = 10, /* and the next two: the line grows by 0, 1 or 2 */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LINE,
};

static void add_row(line_table *rows, uint32_t offset, uint32_t line)
{
	if (!rows->n || rows->at[rows->n - 1].line != line)
		*vec_add(rows) = (struct line_row){ offset, line };
}

/* Pairs: how far on the next line begins, and by how much it differs. */
static void read_3_9(line_table *rows, struct cursor *bytes, uint32_t line)
{
	add_row(rows, 0, line);
	for (uint32_t offset = 0; bytes->left;) {
		offset += cursor_u8(bytes);
		add_row(rows, offset, line += (int8_t)cursor_u8(bytes));
	}
}

/* Pairs: the length of a range, and by how much its line differs. */
static void read_3_10(line_table *rows, struct cursor *bytes, uint32_t line)
{
	for (uint32_t offset = 0, length; bytes->left; offset += length) {
		length = cursor_u8(bytes);

		int8_t change = (int8_t)cursor_u8(bytes);

		add_row(rows, offset, change == NO_LINE_3_10 ? 0 : (line += change));
	}
}

/* Six bits to a byte, the lowest first, and the lowest of all is the sign. */
static uint32_t read_signed(struct cursor *bytes)
{
	uint32_t value = 0;
	uint8_t byte = 0x40;

	for (unsigned shift = 0; (byte & 0x40) && shift < 32; shift += 6) {
		byte = cursor_u8(bytes);
		value |= (uint32_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static void read_3_11(line_table *rows, struct cursor *bytes, uint32_t line)
{
	for (uint32_t offset = 0; bytes->left;) {
		uint8_t first = cursor_u8(bytes), form = first >> 3 & 0xf;

		if (!(first & 0x80))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_signed(bytes);
		else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_ONE_LINE;
		add_row(rows, offset, form == FORM_NO_LINE ? 0 : line);
		offset += ((first & 7) + 1) * CODE_UNIT;
	}
}

void line_table_read(line_table *rows, unsigned minor, struct cursor bytes, uint32_t first_line)
{
	(minor == 9 ? read_3_9 : minor == 10 ? read_3_10 : read_3_11)(rows, &bytes, first_line);
}

uint32_t line_table_find(const line_table *rows, uint64_t offset)
{
	size_t place = count_upto(rows, .offset, offset);

	return place ? rows->at[place - 1].line : 0;
}
