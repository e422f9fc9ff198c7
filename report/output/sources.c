#include "report/output/sources.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "lib/base/util.h"
#include "lib/formats/recording/files.h"
#include "lib/formats/recording/job.h"
#include "lib/formats/recording/recording.h"
#include "report/page/view.h"

static bool is_recording(const char *folder)
{
	CLEANUP(fd_closep) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && recording_version(fd) >= 0;
}

static bool is_part(const char *name)
{
	return !fnmatch(JOB_PART_PREFIX "*", name, 0);
}

static bool is_recorders(const char *name)
{
	return is_part(name) || !fnmatch(RECORDING_OWN_FILES, name, FNM_EXTMATCH);
}

/* A report that was put in a recording's folder is no source. In any other, all may be. */
static void add_tree(source_list *sources, const char *path, int depth)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return;
	*vec_add(sources) = (struct source){ mem_string(path), status };

	DIR *folder = depth && S_ISDIR(status.st_mode) ? opendir(path) : NULL;

	if (!folder)
		return;

	bool takes_all = !is_recording(path) && !job_has_parts(path);

	for (const struct dirent *entry; (entry = readdir(folder));) {
		CLEANUP(freep) char *inner = mem_format("%s/%s", path, entry->d_name);

		if (is_recorders(entry->d_name) || (takes_all && *entry->d_name != '.'))
			add_tree(sources, inner, is_part(entry->d_name) ? depth - 1 : 0);
	}
	closedir(folder);
}

static void add_beside(source_list *sources, const char *path, size_t length, const char *suffix)
{
	CLEANUP(freep) char *beside = mem_format("%.*s%s", (int)length, path, suffix);

	add_tree(sources, beside, 2);
}

static void add_input(source_list *sources, const char *path, bool with_base)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	add_tree(sources, strcmp(path, "-") != 0 ? path : "/dev/stdin", 2);
	if (with_base) {
		add_beside(sources, path, length, RECORDING_BASELINE_SUFFIX);
		add_beside(sources, path, length, RECORDING_OLD_SUFFIX);
	}
	for (const char *dot = basename(path); (dot = strstr(dot, ".prv")); dot++) {
		add_beside(sources, path, (size_t)(dot - path), ".pcf");
		add_beside(sources, path, (size_t)(dot - path), ".row");
	}
}

void sources_find(const struct request *request, source_list *sources)
{
	const char *other = request_flag(request, "vs-perf");
	size_t given = request->operands.n + request->inputs.n;

	profile_each(path, &request->operands)
		add_input(sources, path, false);
	/* Two operands stand in for the default input. */
	profile_each(path, &request->inputs)
		if (request->operands.n < 2)
			add_input(sources, path, given == 1 && request_flag(request, "diff"));
	if (other && *other)
		add_input(sources, other, false);
}

const char *sources_holding(const source_list *sources, const struct stat *file)
{
	vec_each(source, sources)
		if (source->status.st_dev == file->st_dev && source->status.st_ino == file->st_ino)
			return source->path;
	return NULL;
}

mode_t sources_allow(const source_list *sources, gid_t group)
{
	mode_t allowed = ACCESSPERMS;

	vec_each(source, sources) {
		const struct stat *status = &source->status;
		bool is_folder = S_ISDIR(status->st_mode);
		bool others = status->st_mode & (is_folder ? S_IXOTH : S_IROTH);
		bool members = status->st_mode & (is_folder ? S_IXGRP : S_IRGRP);

		/* Under another group, a member of either may be anybody to the other. */
		if (status->st_gid != group)
			members = others = members && others;
		allowed &= S_IRWXU | (members ? S_IRWXG : 0) | (others ? S_IRWXO : 0);
	}
	return allowed;
}

bool sources_is_of_a_recording(const char *path)
{
	const char *name = basename(path);
	CLEANUP(freep) char *folder = mem_format("%.*s.", (int)(name - path), path);

	return is_recorders(name) && is_recording(folder);
}

void sources_free(source_list *sources)
{
	vec_each(source, sources)
		free(source->path);
	vec_free(sources);
}
