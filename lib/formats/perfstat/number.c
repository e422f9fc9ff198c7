#include "lib/formats/perfstat/number.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/util.h"

#define DIGITS "0123456789"
#define LENGTH_MAX 48

/* In UTF-8 and Latin-1: no-break, narrow, thin and figure spaces. */
static const char *const spaces[] = { "\u00a0", "\u202f", "\u2009", "\u2007", "\xa0", " " };
static const char *const apostrophes[] = { "'", "\u2019", "\u066c" };
#define ARABIC_POINT "\u066b"

static size_t match(const char *text, const char *const choices[], size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (*text == *choices[i] && !strncmp(text, choices[i], strlen(choices[i])))
			return strlen(choices[i]);
	return 0;
}

/* Whether the text up to `end` finishes with a word that is all digits, and so may go on. */
static bool ends_in_group(const char *start, const char *end, const char *last_group)
{
	const char *first = end;

	while (first > last_group && isdigit((unsigned char)first[-1]))
		first--;
	if (first == end || end - first > 3)
		return false;
	return first == last_group || first == start ||
	       !(isalpha((unsigned char)first[-1]) || strchr(".,-_=", first[-1]));
}

void number_ungroup(char *text)
{
	char *out = text, *last_group = text;

	for (const char *in = text; *in;) {
		size_t space = match(in, spaces, ARRAY_SIZE(spaces));
		size_t size = space ?: match(in, apostrophes, ARRAY_SIZE(apostrophes));

		if (size && strspn(in + size, DIGITS) == 3 &&
		    ends_in_group(text, out, last_group)) {
			last_group = out;
			in += size;
		} else if (space) {
			*out++ = ' ';
			in += space;
		} else if (!strncmp(in, ARABIC_POINT, strlen(ARABIC_POINT))) {
			*out++ = '.';
			in += strlen(ARABIC_POINT);
		} else {
			*out++ = *in++;
		}
	}
	*out = '\0';
}

/* The last point or comma before any exponent, or NULL. */
static const char *last_mark(const char *word)
{
	const char *point = strrchr(word, '.'), *comma = strrchr(word, ',');

	return !point || (comma && comma > point) ? comma : point;
}

static bool is_repeated(const char *word, const char *mark)
{
	return strchr(word, *mark) != mark;
}

bool number_is(const char *word)
{
	const char *at = word + strspn(word, DIGITS), *last = last_mark(word);

	if (at == word || strlen(word) >= LENGTH_MAX)
		return false;
	for (char first = *at; *at == '.' || *at == ',';) {
		size_t digits = strspn(at + 1, DIGITS);
		bool groups = at != last || is_repeated(word, last);

		/* Groups of two are India's, and come before the last. */
		if (!digits || (groups && (*at != first || digits < 2 || digits > 4)) ||
		    (groups && at == last && digits == 2))
			return false;
		at += 1 + digits;
	}
	if (*at == 'e' || *at == 'E') { /* as a spreadsheet saves a large one */
		at += 1 + (at[1] == '+' || at[1] == '-');
		return *at && strlen(at) <= 2 && !at[strspn(at, DIGITS)];
	}
	return !*at;
}

bool number_is_ambiguous(const char *word)
{
	size_t whole = strspn(word, DIGITS);

	return whole <= 3 && *word != '0' && word + whole == last_mark(word) &&
	       strlen(word + whole + 1) == 3 && !strpbrk(word, "eE");
}

char number_mark(const char *word)
{
	const char *last = last_mark(word);

	if (!last || number_is_ambiguous(word))
		return 0;
	if (is_repeated(word, last))
		return *last == '.' ? ',' : '.';
	return *last;
}

double number_read(const char *word, char mark)
{
	char digits[LENGTH_MAX], *out = digits;
	size_t decimals = 0;

	if (!number_is(word))
		return NAN;
	if (!number_is_ambiguous(word))
		mark = number_mark(word);
	/* With no mark left in it, strtod reads it alike in every locale. */
	for (; *word; word++) {
		if (*word == mark)
			decimals = strspn(word + 1, DIGITS);
		else if (*word != '.' && *word != ',')
			*out++ = *word;
	}
	*out = '\0';
	return strtod(digits, NULL) / pow(10, (double)decimals);
}
