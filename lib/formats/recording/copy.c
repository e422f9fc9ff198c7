#include "lib/formats/recording/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/recording/recording.h"
#include "lib/formats/recording/stream.h"

static const char *const files[] = { RECORDING_NAMES_FILE, RECORDING_PERF_FILE,
				     RECORDING_FORMAT_FILE };

static int write_file(int folder, const char *name, int from, uint64_t size,
		      const struct record *last, struct error *err)
{
	struct stream *stream;
	int rc = stream_create(folder, name, &stream, err);

	if (rc < 0)
		return rc;
	stream_copy(stream, from, 0, size, err); /* closing repeats a failure */
	if (last)
		stream_put(stream, last);
	return stream_close(stream, err);
}

/* Names come later than the calls that need them, so all that there are by now are taken. */
static int copy_whole(const struct recording *recording, int folder, const char *name,
		      struct error *err)
{
	CLEANUP(freep) char *path = recording_file_path(recording, name);
	CLEANUP(fd_closep) int from = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	struct stat status;

	if (from < 0 && errno == ENOENT && !strcmp(name, RECORDING_PERF_FILE))
		return 0;
	if (from < 0 || fstat(from, &status) < 0)
		return error_from_errno(err, "cannot read the recording's %s file", name);
	return write_file(folder, name, from, status.st_size, NULL, err);
}

int recording_copy(const struct recording *recording, const char *path, const struct record *last,
		   struct error *err)
{
	if (mkdir(path, S_IRWXU) < 0)
		return error_from_errno(err, "cannot create %s", path);

	CLEANUP(fd_closep) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int rc = write_file(folder, RECORDING_CALLS_FILE, recording_fd(recording, RECORDING_CALLS),
			    recording_bytes_read(recording, RECORDING_CALLS), last, err);

	for (size_t i = 0; i < ARRAY_SIZE(files) && rc == 0; i++)
		rc = copy_whole(recording, folder, files[i], err);
	if (rc == 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlinkat(folder, files[i], 0);
	unlinkat(folder, RECORDING_CALLS_FILE, 0);
	rmdir(path);
	return rc;
}
