#include "report/top/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/recording/records.h"

#define DEPTH_MAX 4 /* of folders, for nftw's descriptors */

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	remove(path);
	return 0;
}

static void remove_all(const char *folder)
{
	nftw(folder, remove_entry, DEPTH_MAX, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* A recorder holds a lock on its folder until the recording is whole. */
static bool lock_recording(const char *recording, int how)
{
	CLEANUP(fd_closep) int fd = open(recording, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_SH | how) == 0;
}

static __attribute__((noreturn)) void be_janitor(const char *folder, const char *recording,
						 int lifeline)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	dup2(lifeline, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		continue;
	lock_recording(recording, 0);
	remove_all(folder);
	_exit(EXIT_SUCCESS);
}

int scratch_create(struct scratch *scratch, struct error *err)
{
	const char *place = getenv("TMPDIR");
	CLEANUP(freep)
	char *folder = mem_format("%s/scaler-top-XXXXXX", place && *place ? place : P_tmpdir);
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0 || !mkdtemp(folder))
		return error_from_errno(err,
					"cannot create a folder in $TMPDIR, or else " P_tmpdir);
	*scratch = (struct scratch){ mem_format("%s/recording", folder), fork(), ends[1] };
	if (scratch->janitor == 0)
		be_janitor(folder, scratch->recording, ends[0]);

	int rc = scratch->janitor < 0 ? error_from_errno(err, "cannot fork") : 0;

	close(ends[0]);
	if (rc < 0)
		remove_all(folder);
	return rc;
}

/* Asked any earlier, this could take the lock from under the recorder. */
bool scratch_is_written(const struct scratch *scratch)
{
	CLEANUP(freep) char *calls = mem_format("%s/" RECORDING_CALLS_FILE, scratch->recording);

	return access(calls, F_OK) == 0 && lock_recording(scratch->recording, LOCK_NB);
}

void scratch_delete(struct scratch *scratch)
{
	fd_closep(&scratch->lifeline);
	waitpid(scratch->janitor, NULL, 0);
	free(TAKE(scratch->recording));
}
