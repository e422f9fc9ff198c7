#include "lib/base/escape.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <wctype.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

char *escape_bytes(const char *text, size_t (*accept)(const char *))
{
	char *out = mem_zeroed(strlen(text) + 1, sizeof("\\xNN") - 1), *at = out;

	while (*text) {
		size_t length = accept(text);

		if (length)
			at = mempcpy(at, text, length);
		else
			at += sprintf(at, "\\x%02x", (unsigned char)*text);
		text += length ? length : 1;
	}
	return out;
}

size_t character_at(const char *text, wchar_t *character)
{
	size_t length = mbrtowc(character, text, strnlen(text, MB_CUR_MAX), &(mbstate_t){ 0 });

	return length > MB_CUR_MAX ? 0 : length;
}

bool character_steers(wchar_t c)
{
	return c < ' ' || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static size_t accept_printable(const char *text)
{
	wchar_t c = 0;
	size_t length = character_at(text, &c);

	return iswprint((wint_t)c) && !character_steers(c) ? length : 0;
}

static size_t accept_in_quotes(const char *text)
{
	return *text >= ' ' && *text <= '~' && *text != '\'' && *text != '\\';
}

char *name_printable(const char *name)
{
	return escape_bytes(name, accept_printable);
}

static bool fits_double_quotes(const char *text)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~' || strchr("\"$`\\!", *text))
			return false;
	return true;
}

char *name_quoted(const char *name)
{
	static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
				    "0123456789_-+=.,/:@%";
	CLEANUP(freep) char *escaped = escape_bytes(name, accept_in_quotes);

	if (*name && !name[strspn(name, plain)])
		return mem_string(name);
	if (strchr(name, '\'') && fits_double_quotes(name))
		return mem_format("\"%s\"", name);
	return mem_format("%s'%s'", strcmp(escaped, name) != 0 ? "$" : "", escaped);
}
