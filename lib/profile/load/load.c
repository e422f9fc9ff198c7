#include "lib/profile/load/load.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/reader.h"
#include "lib/formats/recording/recording.h"
#include "lib/profile/load/loader.h"

static int load_from_perf(const char *path, const struct load_options *options,
			  struct profile **out, struct error *err)
{
	CLEANUP(perf_reader_closep) struct perf_reader *reader = NULL;
	CLEANUP(fd_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0 && stat_file_is_text(fd))
		return stat_file_load(fd, path, options, out, err);

	int rc = perf_reader_open(path, &reader, err);

	return rc < 0 ? rc : profile_from_perf(reader, options, out, err);
}

static int load_recording(const char *path, const struct load_options *options,
			  struct profile **out, struct error *err)
{
	CLEANUP(recording_closep) struct recording *recording = NULL;
	struct error cause;
	int rc = recording_open(path, &recording, err);

	if (rc < 0)
		return rc;
	rc = profile_from_recording(recording, options, out, &cause);
	return rc < 0 ? error_set(err, rc, "%s: %s", path, cause.message) : 0;
}

static bool holds(const char *folder, const char *name)
{
	CLEANUP(freep) char *path = mem_format("%s/%s", folder, name);

	return access(path, F_OK) == 0;
}

bool profile_is_perf_data(const char *path)
{
	struct stat status;

	if (!strcmp(path, "-"))
		return true;
	if (stat(path, &status) != 0)
		return false;
	return !S_ISDIR(status.st_mode) ||
	       (holds(path, PERF_FOLDER_FILE) && !holds(path, RECORDING_FORMAT_FILE));
}

static int load_job(const char *path, const struct load_options *options, struct profile **out,
		    struct error *err)
{
	CLEANUP(job_release) struct job job = { 0 };
	size_t count = 1 + options->more_count;
	CLEANUP(freep) const char **paths = mem_zeroed(count, sizeof(*paths));

	for (size_t i = 0; i < count; i++) {
		paths[i] = i ? options->more_paths[i - 1] : path;
		if (profile_is_perf_data(paths[i]))
			return error_set(err, -EINVAL, "%s is no recording, so it %s", paths[i],
					 count > 1 ? "cannot be merged" : "has no ranks");
	}

	int rc = job_open(&job, paths, count, &options->selection.parts, err);

	return rc < 0 ? rc : profile_from_job(&job, options, out, err);
}

int profile_load(const char *path, const struct load_options *options, struct profile **out,
		 struct error *err)
{
	if (options->more_count || options->selection.parts.part || job_has_parts(path))
		return load_job(path, options, out, err);
	if (!strcmp(path, "-"))
		path = "/dev/stdin";
	if (profile_is_perf_data(path))
		return load_from_perf(path, options, out, err);
	return load_recording(path, options, out, err);
}
