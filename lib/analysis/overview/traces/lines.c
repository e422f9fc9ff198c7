#include "lib/analysis/overview/traces/lines.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"

#define FIRST_CAPACITY ((size_t)128 << 10)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void lines_open(struct lines *lines, int fd, const char *path)
{
	struct stat status;

	*lines = (struct lines){ .path = path, .capacity = FIRST_CAPACITY };
	lines->size = fstat(fd, &status) == 0 ? (double)status.st_size : 0;
	lines->buffer = mem_resize(NULL, lines->capacity + 1, 1);
	lines->file = gzdopen(fd, "r");
	if (!lines->file)
		abort();
}

void lines_close(struct lines *lines)
{
	if (lines->file)
		gzclose(lines->file);
	free(lines->buffer);
	*lines = (struct lines){ 0 };
}

static void refill(struct lines *lines)
{
	lines->filled -= lines->start;
	memmove(lines->buffer, lines->buffer + lines->start, lines->filled);
	lines->start = 0;
	if (lines->filled == lines->capacity) {
		lines->too_long = lines->ended = lines->capacity >= LINE_BYTES_MAX;
		if (lines->too_long)
			return;
		lines->capacity *= 2;
		lines->buffer = mem_resize(lines->buffer, lines->capacity + 1, 1);
	}

	int got = gzread(lines->file, lines->buffer + lines->filled,
			 (unsigned)(lines->capacity - lines->filled));

	lines->ended = got <= 0;
	lines->filled += got > 0 ? (size_t)got : 0;
	if (lines->progress && lines->size > 0)
		lines->progress((double)gzoffset(lines->file) / lines->size);
}

char *lines_next(struct lines *lines, size_t *length)
{
	char *end;

	while (!(end = memchr(lines->buffer + lines->start, '\n', lines->filled - lines->start)) &&
	       !lines->ended)
		refill(lines);
	if (!end && (lines->too_long || lines->start == lines->filled))
		return NULL;

	char *line = lines->buffer + lines->start;

	lines->unterminated = !end;
	end = end ? end : lines->buffer + lines->filled;
	lines->start = (size_t)(end - lines->buffer) + !lines->unterminated;
	while (end > line && (end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
		end--;
	*end = '\0';
	if (!lines->number++ && !strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	*length = (size_t)(end - line);
	return line;
}

int lines_check(struct lines *lines, struct error *err)
{
	int code;

	gzerror(lines->file, &code);
	if (lines->too_long)
		return error_set(err, -EBADMSG, "%s, line %zu: longer than %zu MB", lines->path,
				 lines->number + 1, LINE_BYTES_MAX >> 20);
	if (code == Z_ERRNO)
		return error_from_errno(err, "cannot read %s", lines->path);
	if (code != Z_OK)
		return error_set(err, -EBADMSG, "%s is compressed, and %s", lines->path,
				 code == Z_BUF_ERROR ? "cut short" : "damaged");
	return 0;
}

int lines_fail(const struct lines *lines, struct error *err, const char *format, ...)
{
	char cause[sizeof(err->message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	return error_set(err, -EBADMSG, "%s, line %zu: %s", lines->path, lines->number, cause);
}
