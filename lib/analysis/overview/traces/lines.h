/* For the trace readers: a text file, plain or gzipped, a line at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <zlib.h>

#define LINE_BYTES_MAX ((size_t)16 << 20)

struct error;

/* All zeroes is a closed one. */
struct lines {
	const char *path;
	gzFile file;
	char *buffer;
	size_t capacity, start, filled;
	size_t number;     /* of the last line returned, from 1 */
	bool unterminated; /* that line ended the file without a newline */
	bool ended, too_long;
	double size; /* of the file; 0 if unknown */
	void (*progress)(double share);
};

/* Takes the descriptor. The path is for messages. */
void lines_open(struct lines *lines, int fd, const char *path);
void lines_close(struct lines *lines);

/* The next line, without its ending and with a NUL, until the next call. NULL at the end. */
char *lines_next(struct lines *lines, size_t *length);

/* After the last line: 0, or why the file could not be read to its end. */
int lines_check(struct lines *lines, struct error *err);

/* Fails with -EBADMSG, naming the file and the last line. */
int lines_fail(const struct lines *lines, struct error *err, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
