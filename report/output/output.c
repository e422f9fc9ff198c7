#include "report/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "report/output/sources.h"
#include "report/output/terminal.h"
#include "report/page/names.h"
#include "report/page/page.h"

#define OWNER_ONLY (S_IRUSR | S_IWUSR)

/* Unlike realpath, it also follows a link to a file that is yet to be made. */
static char *past_links(const char *path)
{
	char *at = mem_string(path), next[PATH_MAX];
	ssize_t length;

	for (int i = 0; i < MAXSYMLINKS && (length = readlink(at, next, sizeof(next))) > 0; i++) {
		CLEANUP(freep) char *link = at;
		int folder = *next == '/' ? 0 : (int)(basename(link) - link);

		at = mem_format("%.*s%.*s", folder, link, (int)length, next);
	}
	return at;
}

static char *descriptor_path(int fd)
{
	return mem_format("/proc/self/fd/%d", fd);
}

/* A file with no name leaves nothing behind when the report is interrupted. */
static int create_nameless(const struct output *output)
{
	const char *target = output->target;
	CLEANUP(freep) char *folder = mem_format("%.*s.", (int)(basename(target) - target), target);
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, OWNER_ONLY);
	CLEANUP(freep) char *handle = descriptor_path(fd);

	if (fd >= 0 && access(handle, F_OK) < 0)
		fd_closep(&fd);
	return fd;
}

static int create_named(struct output *output)
{
	CLEANUP(freep) char *name = mem_format("%s.XXXXXX", output->target);
	int fd = mkostemp(name, O_CLOEXEC);

	if (fd >= 0)
		output->temporary = TAKE(name);
	return fd;
}

static mode_t usual_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return DEFFILEMODE & ~mask;
}

static FILE *create(struct output *output, mode_t mode, const source_list *sources)
{
	int fd = create_nameless(output);
	struct stat status;

	if (fd < 0)
		fd = create_named(output);
	if (fd < 0)
		return NULL;
	if (fstat(fd, &status) == 0)
		fchmod(fd, mode & sources_allow(sources, status.st_gid));
	return fdopen(fd, "w");
}

static bool is_standard_output(const struct stat *file)
{
	struct stat own;

	return fstat(STDOUT_FILENO, &own) == 0 && own.st_dev == file->st_dev &&
	       own.st_ino == file->st_ino;
}

int output_open(struct output *output, const char *path, const struct request *request,
		struct error *err)
{
	CLEANUP(sources_free) source_list sources = { 0 };
	struct stat status;

	*output = (struct output){ .file = stdout };
	if (!path || !strcmp(path, "-"))
		return 0;

	bool exists = stat(path, &status) == 0;

	if (!exists && errno != ENOENT)
		return error_from_errno(err, "cannot write %s", path);
	sources_find(request, &sources);

	CLEANUP(freep) char *target = past_links(path);
	const char *source =
		exists && !S_ISCHR(status.st_mode) ? sources_holding(&sources, &status) : NULL;

	if (source)
		return error_set(err, -EINVAL, "writing %s would overwrite the input %s", path,
				 source);
	if (sources_is_of_a_recording(target))
		return error_set(err, -EINVAL, "%s belongs to a recording; choose another name",
				 path);
	/* As /dev/stdout is, which the shell may have opened to append. */
	if (exists && is_standard_output(&status))
		return 0;
	output->path = mem_string(path);
	if (exists && !S_ISREG(status.st_mode)) {
		output->file = fopen(path, "we");
	} else {
		output->target = TAKE(target);
		output->file = create(output, exists ? status.st_mode : usual_mode(), &sources);
	}
	return output->file ? 0 : error_from_errno(err, "cannot write %s", path);
}

/* A link cannot replace a file, so it first gets a name that is free. */
static bool give_name(struct output *output, int fd)
{
	CLEANUP(freep) char *handle = descriptor_path(fd);
	CLEANUP(freep) char *name = mem_format("%s.%d.tmp", output->target, getpid());

	if (linkat(AT_FDCWD, handle, AT_FDCWD, name, AT_SYMLINK_FOLLOW) < 0)
		return false;
	output->temporary = TAKE(name);
	return true;
}

static bool finish(struct output *output)
{
	int fd = fileno(output->file);

	if (fflush(output->file) != 0 || ferror(output->file))
		return false;
	if (output->target && (fsync(fd) < 0 || !(output->temporary || give_name(output, fd))))
		return false;
	return !output->path || fclose(TAKE(output->file)) == 0;
}

int output_commit(struct output *outputs, size_t count, struct error *err)
{
	for (struct output *output = outputs; output < outputs + count; output++)
		if (!finish(output))
			return error_from_errno(err, "cannot write %s",
						output->path ?: "the report");
	for (struct output *output = outputs; output < outputs + count; output++) {
		if (output->target && rename(output->temporary, output->target) < 0)
			return error_from_errno(err, "cannot write %s", output->path);
		free(TAKE(output->temporary));
	}
	return 0;
}

void output_discard(struct output *output)
{
	if (output->file && output->path)
		fclose(output->file);
	if (output->temporary)
		unlink(output->temporary);
	free(output->temporary);
	free(output->target);
	free(output->path);
	*output = (struct output){ 0 };
}

int output_conclude(const struct page *page)
{
	if (page->complaint) {
		CLEANUP(freep) char *text = name_printable(page->complaint);

		terminal_progress_end();
		fprintf(stderr, "scaler-report: %s\n", text);
	}
	return page->status;
}
