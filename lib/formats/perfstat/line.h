/* One line of perf stat's counts, in any of its forms. */
#pragma once

#include <stdbool.h>

#define STAT_LINE_MAX 4096

/* Texts point into `room`, or are constants; none is NULL. Numbers that it lacks are NAN. */
struct stat_line {
	double time_s;     /* the end of its interval */
	const char *scope; /* a CPU, core or thread, or "" */
	const char *cgroup;
	const char *count; /* a number as written, or STAT_NOT_COUNTED or STAT_NOT_SUPPORTED */
	const char *unit, *event;
	double running, spread; /* from 0 to 1 */
	bool distinct;          /* more than a number and a word, as prose might have */
	char room[STAT_LINE_MAX];
};

#define STAT_NOT_COUNTED "<not-counted>"
#define STAT_NOT_SUPPORTED "<not-supported>"

/* `text` is shorter than STAT_LINE_MAX. False if it is not a line of counts. */
bool stat_line_read(const char *text, struct stat_line *line);
