#include "report/page/names.h"

#include <stdbool.h>
#include <string.h>
#include <wchar.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/symbols/demangle.h"

#define ELLIPSIS ".."
#define SENTENCE_SYMBOL_WIDTH 60

/* Steps over one character of a printable name, and returns its width. */
static size_t step(const char **text)
{
	wchar_t character;
	size_t length = character_at(*text, &character);
	int width = length ? wcwidth(character) : 1;

	*text += length ? length : 1;
	return width < 0 ? 1 : (size_t)width;
}

size_t name_width(const char *name)
{
	size_t width = 0;

	while (*name)
		width += step(&name);
	return width;
}

size_t name_fitting(const char *name, size_t width)
{
	const char *end = name;

	for (const char *next = name; *next; end = next) {
		size_t taken = step(&next);

		if (taken > width)
			break;
		width -= taken;
	}
	return (size_t)(end - name);
}

char *name_shortened(const char *name, size_t width)
{
	size_t left = name_width(name),
	       room = width > strlen(ELLIPSIS) ? width - strlen(ELLIPSIS) : 0;
	const char *tail = name;

	if (left <= width)
		return mem_string(name);

	/* A library is known by how its name begins. */
	size_t tail_width = strstr(name, ".so") && !strchr(name, ' ') ? 0 : room * 2 / 5;

	while (*tail && (!tail_width || left > tail_width))
		left -= step(&tail);

	size_t head = name_fitting(name, room - left);

	head -= head && name[head - 1] == '.';
	return mem_format("%.*s" ELLIPSIS "%s", (int)head, name, tail);
}

/* Whether the angle bracket at `at` is part of an operator's name. */
static bool in_operator(const char *name, const char *at)
{
	static const char word[] = "operator";

	for (int i = 0; i < 2 && at > name && strchr("<>-=", at[-1]); i++)
		at--;
	return (size_t)(at - name) >= strlen(word) &&
	       !memcmp(at - strlen(word), word, strlen(word));
}

/* Empties angle brackets from a depth on. Rust's leading <Type as Trait> is not an argument. */
static char *without_arguments(const char *name, int kept)
{
	char *out = mem_zeroed(strlen(name) + 1, 1), *at = out;
	int depth = *name == '<' ? -1 : 0;

	for (const char *c = name; *c; c++) {
		bool bracket = (*c == '<' || *c == '>') && !in_operator(name, c) &&
			       !(c > name && c[-1] == '-');

		depth -= bracket && *c == '>';
		if (depth <= kept)
			*at++ = *c;
		depth += bracket && *c == '<';
	}
	return out;
}

char *symbol_shortened(const char *name, size_t width)
{
	if (name_width(name) <= width)
		return mem_string(name);

	CLEANUP(freep) char *outer = without_arguments(name, 1);
	CLEANUP(freep) char *bare = without_arguments(name, 0);
	const char *tail = bare, *scope;

	if (name_width(outer) <= width)
		return TAKE(outer);
	if (name_width(bare) <= width)
		return TAKE(bare);
	while ((scope = strstr(tail, "::"))) {
		tail = scope + 2;
		if (strlen(tail) + strlen(ELLIPSIS) <= width)
			return mem_format(ELLIPSIS "%s", tail);
	}
	return name_shortened(tail, width);
}

char *symbol_in_sentence(const char *symbol)
{
	CLEANUP(freep) char *readable = demangle(symbol, DEMANGLE_SHORT);
	CLEANUP(freep) char *printable = name_printable(readable);

	return symbol_shortened(printable, SENTENCE_SYMBOL_WIDTH);
}
