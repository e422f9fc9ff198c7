#include "sampler/launch/command.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"

/* 0, or the errno that says why not. */
static int check_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return eaccess(path, X_OK) < 0 ? errno : 0;
}

/* The first executable file; failing that the first file, to say what is wrong with it. */
static char *search(const char *name)
{
	const char *folders = getenv("PATH");
	CLEANUP(freep) char *copy = mem_string(folders ? folders : _PATH_DEFPATH);
	CLEANUP(freep) char *unfit = NULL;

	for (char *rest = copy; rest;) {
		const char *folder = strsep(&rest, ":");
		CLEANUP(freep) char *path = mem_format("%s/%s", *folder ? folder : ".", name);
		int cause = check_executable(path);

		if (!cause)
			return TAKE(path);
		if (!unfit && cause == EACCES && access(path, F_OK) == 0)
			unfit = TAKE(path);
	}
	return TAKE(unfit);
}

int command_find(const char *name, char **path, struct error *err)
{
	CLEANUP(freep) char *found = strchr(name, '/') ? mem_string(name) : search(name);

	if (!found && !check_executable(name))
		return error_set(err, -ENOENT, "%s: command not found; did you mean ./%s?", name,
				 name);
	if (!found)
		return error_set(err, -ENOENT, "%s: command not found", name);

	int cause = check_executable(found);

	if (cause)
		return command_failed(found, cause, err);
	*path = TAKE(found);
	return 0;
}

static bool is_text(const char *path)
{
	CLEANUP(fd_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char start[80];
	ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof(start));

	return size >= 0 && !memchr(start, '\0', size);
}

int command_execute(const char *path, char *const argv[], char *const envp[])
{
	execve(path, argv, envp);

	int cause = errno;

	if (cause == ENOEXEC && is_text(path))
		execvpe(path, argv, envp);
	return cause;
}

int command_failed(const char *path, int cause, struct error *err)
{
	bool lacks_interpreter = cause == ENOENT && access(path, F_OK) == 0;

	return error_set(err, cause == ENOENT ? -ENOENT : -ENOEXEC, "cannot run %s: %s", path,
			 lacks_interpreter ? "its interpreter or loader does not exist"
					   : strerror(cause));
}
