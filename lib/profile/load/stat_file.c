/* Tells perf stat's text from a perf.data, in a file or a pipe, and reads it. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/formats/perfstat/reader.h"
#include "lib/profile/load/loader.h"

#define FIRST_SIZE 65536

/* Reads the first bytes, and leaves them to be read again. */
static ssize_t peek(int fd, void *bytes, size_t size)
{
	ssize_t got = pread(fd, bytes, size, 0);
	int ends[2];

	if (got >= 0 || pipe2(ends, O_CLOEXEC) < 0)
		return got;
	got = tee(fd, ends[1], size, 0);
	if (got > 0)
		got = read(ends[0], bytes, got);
	close(ends[0]);
	close(ends[1]);
	return got;
}

bool stat_file_is_text(int fd)
{
	char start[64];
	ssize_t size = peek(fd, start, sizeof(start));

	if (size < 0)
		return isatty(fd);
	return !perf_is_data(start, size) && !memchr(start, '\0', size);
}

int stat_file_load(int fd, const char *path, const struct load_options *options,
		   struct profile **out, struct error *err)
{
	CLEANUP(freep) char *bytes = NULL;
	size_t size = 0, room = 0;
	struct error cause;
	struct stat status;

	for (ssize_t got = 1; got; size += got) {
		if (size > STAT_SIZE_MAX ||
		    (!size && !fstat(fd, &status) && (size_t)status.st_size > STAT_SIZE_MAX))
			return error_set(
				err, -EFBIG,
				"%s is not a perf.data file, and past the %zu MB that perf "
				"stat's output may have",
				path, STAT_SIZE_MAX >> 20);
		if (size == room)
			bytes = mem_resize(bytes, room += room / 2 + FIRST_SIZE, 1);
		got = TEMP_FAILURE_RETRY(read(fd, bytes + size, room - size));
		if (got < 0)
			return error_from_errno(err, "cannot read %s", path);
	}

	int rc = profile_from_stat(bytes, size, options, out, &cause);

	if (rc == -ENODATA)
		return error_set(
			err, rc,
			"%s is not a perf.data file, and holds no counts of perf stat (which "
			"prints to stderr: save them with -o FILE)",
			path);
	return rc < 0 ? error_set(err, rc, "%s: %s", path, cause.message) : 0;
}
