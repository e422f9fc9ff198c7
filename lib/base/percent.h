/* Percentages, as a user types them. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>

#define PERCENT_MAX 1e6

/* A number, with or without %. False if it is none, and then `share` is left as it was. */
static inline bool parse_percent(const char *text, double *share)
{
	char *end;
	double percent = strtod(text, &end);

	if (!(isdigit((unsigned char)*text) || *text == '.') || end == text || end[*end == '%'] ||
	    percent > PERCENT_MAX)
		return false;
	*share = percent / 100;
	return true;
}
