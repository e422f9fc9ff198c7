/*
 * The one way to read untrusted bytes. A read past the end yields zeroes and sets `overrun`,
 * so a parser reads all its fields and checks once.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .left = size };
}

/* The next `size` bytes, or NULL. */
static inline const void *cursor_take(struct cursor *c, uint64_t size)
{
	const uint8_t *start = c->at;

	if (size > c->left) {
		c->left = 0;
		c->overrun = true;
		return NULL;
	}
	c->at += size;
	c->left -= size;
	return start;
}

static inline void cursor_copy(struct cursor *c, void *out, size_t size)
{
	const void *bytes = cursor_take(c, size);

	if (bytes)
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	const uint8_t *byte = cursor_take(c, 1);

	return byte ? *byte : 0;
}

static inline uint16_t cursor_u16(struct cursor *c)
{
	uint16_t value;

	cursor_copy(c, &value, sizeof(value));
	return value;
}

static inline uint32_t cursor_u32(struct cursor *c)
{
	uint32_t value;

	cursor_copy(c, &value, sizeof(value));
	return value;
}

static inline uint64_t cursor_u64(struct cursor *c)
{
	uint64_t value;

	cursor_copy(c, &value, sizeof(value));
	return value;
}

/* A number in LEB128: seven bits to a byte, the lowest first. Bits past the 64th are dropped. */
static inline uint64_t cursor_leb(struct cursor *c, bool is_signed)
{
	uint64_t value = 0, shift = 0;
	uint8_t byte;

	do {
		byte = cursor_u8(c);
		value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

/* A string that ends in a NUL, or "". */
static inline const char *cursor_string(struct cursor *c)
{
	const char *text = cursor_take(c, c->left ? strnlen((const char *)c->at, c->left) + 1 : 1);

	return text ? text : "";
}
