/* Paths, globs and building strings, without libc. */
#include "interpose/base/freestanding.h"

const char *text_after(const char *text, const char *prefix)
{
	while (*prefix)
		if (*text++ != *prefix++)
			return NULL;
	return text;
}

const char *text_base_name(const char *path)
{
	const char *name = path;

	for (; *path; path++)
		if (*path == '/')
			name = path + 1;
	return name;
}

/* The glob after the bracket expression at its start, or NULL if that does not hold the byte. */
static const char *match_set(const char *glob, char byte)
{
	const char *at = glob + 1;
	bool negated = *at == '!' || *at == '^';
	bool found = false;

	at += negated;
	do {
		if (!*at)
			return byte == '[' ? glob + 1 : NULL;
		bool range = at[1] == '-' && at[2] && at[2] != ']';

		found |= range ? *at <= byte && byte <= at[2] : *at == byte;
		at += range ? 3 : 1;
	} while (*at != ']');
	return found != negated ? at + 1 : NULL;
}

static const char *match_one(const char *glob, char byte)
{
	if (*glob == '[')
		return match_set(glob, byte);
	if (*glob == '\\' && glob[1])
		return glob[1] == byte ? glob + 2 : NULL;
	return *glob == '?' || *glob == byte ? glob + 1 : NULL;
}

bool text_matches(const char *glob, const char *text)
{
	const char *after_star = NULL, *retry = NULL;

	while (*text) {
		if (*glob == '*') {
			after_star = ++glob;
			retry = text;
			continue;
		}
		glob = match_one(glob, *text++);
		if (glob)
			continue;
		if (!after_star)
			return false;
		glob = after_star;
		text = ++retry;
	}
	while (*glob == '*')
		glob++;
	return !*glob;
}

const char *text_source_name(const char *symbol)
{
	return text_after(symbol, "__isoc23_") ?: text_after(symbol, "__isoc99_") ?: symbol;
}

bool text_matches_symbol(const char *glob, const char *symbol)
{
	return text_matches(glob, symbol) || text_matches(glob, text_source_name(symbol));
}

uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t size)
{
	uint64_t rest = 0;

	for (; size >= sizeof(rest); bytes += sizeof(rest), size -= sizeof(rest))
		hash = hash_word(hash, load_word(bytes));
	while (size--)
		rest = rest << 8 | (uint8_t)*bytes++;
	return hash_word(hash, rest);
}

void builder_add_bytes(struct builder *builder, const char *bytes, size_t count)
{
	if (count >= builder->size - builder->used) {
		builder->overflowed = true;
		count = 0;
	}
	memcpy(builder->text + builder->used, bytes, count);
	builder->used += count;
	builder->text[builder->used] = '\0';
}

void builder_add(struct builder *builder, const char *text)
{
	builder_add_bytes(builder, text, strlen(text));
}

void builder_add_number(struct builder *builder, uint32_t number)
{
	char digits[10], *end = digits + sizeof(digits), *first = end;

	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	builder_add_bytes(builder, first, end - first);
}

uint32_t text_number(const char *text)
{
	uint32_t number = 0;

	for (; *text >= '0' && *text <= '9'; text++)
		number = 10 * number + (*text - '0');
	return number;
}
