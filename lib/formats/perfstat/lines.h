/* Cuts pasted text into lines, without what terminals, editors and mailers have added to them. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/formats/perfstat/line.h"

struct stat_lines {
	struct cursor rest;
	size_t number; /* of the line on which the last one ended */
	char text[STAT_LINE_MAX];
};

/* The next line, or a JSON object however it is laid out; NULL at the end. Cuts a long one. */
char *stat_lines_next(struct stat_lines *lines);
