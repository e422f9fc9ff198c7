#include "lib/formats/perfstat/lines.h"

#include <ctype.h>

#define BYTE_ORDER_MARK "\ufeff"
#define QUOTING " \t>|*`"
#define ESCAPE '\033'

static bool skip(struct cursor *c, const char *text)
{
	return c->left >= strlen(text) && !memcmp(c->at, text, strlen(text)) &&
	       cursor_take(c, strlen(text));
}

static void skip_colour(struct cursor *c)
{
	while (c->left && !isalpha(*c->at) && *c->at != '\n')
		cursor_take(c, 1);
	cursor_take(c, c->left && *c->at != '\n');
}

/* After a brace: whether a key follows, and the object ends soon enough to be one of perf's. */
static bool opens_object(struct cursor c)
{
	size_t reach = c.left < STAT_LINE_MAX / 4 ? c.left : STAT_LINE_MAX / 4;
	const uint8_t *end = memchr(c.at, '}', reach);

	if (!end || memchr(c.at, '{', end - c.at))
		return false;
	while (isspace(*c.at))
		c.at++;
	return *c.at == '"';
}

char *stat_lines_next(struct stat_lines *lines)
{
	struct cursor *c = &lines->rest;
	bool in_object = false;
	size_t size = 0;

	if (!c->left)
		return NULL;
	skip(c, BYTE_ORDER_MARK);
	while (c->left) {
		bool line_end = skip(c, "\r\n") || skip(c, "\n") || skip(c, "\r");
		char byte = (char)(line_end ? ' ' : *(const char *)cursor_take(c, 1));

		lines->number += line_end || !c->left;
		if ((line_end && !in_object) || (byte == '}' && in_object))
			break;
		in_object |= byte == '{' && c->left && opens_object(*c);
		if (byte == ESCAPE)
			skip_colour(c);
		else if (size < sizeof(lines->text) - 1)
			lines->text[size++] = (char)(byte ? byte : ' ');
	}
	lines->text[size] = '\0';
	return lines->text + strspn(lines->text, QUOTING);
}
