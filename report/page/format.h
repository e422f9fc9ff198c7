/* Numbers as people read them, and as they type them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/duration.h"

#include "report/page/page.h"

/* Returned by value, so that `format_ns(t).text` can be an argument. */
struct formatted {
	char text[64];
};

/* Each gives "-" for NAN. */
struct formatted format_ns(double ns);       /* 1.23 ms */
struct formatted format_count(double count); /* 1,234,567 */
struct formatted format_share(double share); /* 12.3% */
struct formatted format_ratio(double ratio); /* 0.42, 38.1 */
struct formatted format_number(enum unit unit, double number);

/* "s" unless the count is 1. */
const char *plural(double count);

/* Reads a whole number that is not negative. */
bool parse_count(const char *text, size_t *count);
