#include "lib/analysis/hot/source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "lib/base/util.h"

#define SOURCE_BYTES_MAX (64 << 20) /* SQLite's one file has 9 MB */

/* Only a regular file: the path comes from the input. */
static char *read_whole(const char *path, size_t *size)
{
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_size > SOURCE_BYTES_MAX)
		return NULL;

	CLEANUP(fd_closep) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	CLEANUP(freep) char *bytes = mem_zeroed(status.st_size + 1, 1);

	*size = status.st_size;
	return fd >= 0 && read(fd, bytes, *size) == status.st_size ? TAKE(bytes) : NULL;
}

static enum source_match state_of(const struct source_file *file, const char *bytes, size_t size)
{
	if (file->size < 0)
		return SOURCE_UNCHECKED;
	return (int64_t)size == file->size &&
			       (int64_t)crc32_z(0, (const Bytef *)bytes, size) == file->hash &&
			       !file->newer
		       ? SOURCE_UNCHANGED
		       : SOURCE_CHANGED;
}

static void split_lines(struct source_text *text, size_t size)
{
	for (char *line = text->bytes, *end; line < text->bytes + size; line = end + 1) {
		end = memchr(line, '\n', text->bytes + size - line) ?: text->bytes + size;
		end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
		*end = '\0';
		*vec_add(&text->lines) = line;
	}
}

void source_read(const struct source_file *file, struct source_text *out)
{
	size_t size = 0;

	*out = (struct source_text){ .bytes = read_whole(file->path, &size) };
	for (const char *rest = file->path; !out->bytes && (rest = strchr(rest, '/'));)
		out->bytes = *++rest == '/' ? NULL : read_whole(rest, &size);
	if (!out->bytes)
		return;
	out->state = state_of(file, out->bytes, size);
	split_lines(out, size);
}

void source_release(struct source_text *text)
{
	free(text->bytes);
	vec_free(&text->lines);
}
