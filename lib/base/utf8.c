#include "lib/base/utf8.h"

#include <jansson.h>

#include "lib/base/escape.h"

static size_t accept_utf8(const char *text)
{
	size_t length = 1;

	if ((unsigned char)*text < 0x80)
		return 1;
	while (length < 4 && (text[length] & 0xc0) == 0x80 && (*text & (0x80 >> length)))
		length++;

	json_auto_t *valid = json_stringn(text, length);

	return valid ? length : 0;
}

char *name_utf8(const char *name)
{
	return escape_bytes(name, accept_utf8);
}

static size_t accept_inert(const char *text)
{
	size_t length = accept_utf8(text);
	wchar_t character = (unsigned char)*text & (length > 1 ? 0x7f >> length : 0xff);

	for (size_t i = 1; i < length; i++)
		character = character << 6 | (text[i] & 0x3f);
	return character_steers(character) ? 0 : length;
}

char *name_inert(const char *name)
{
	return escape_bytes(name, accept_inert);
}
