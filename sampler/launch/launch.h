/*
 * Runs the command as it would run alone, and stands in for it towards the shell: signals, stops
 * and the exit status pass through.
 *
 *	launch_init, then for each run:
 *	launch_prepare, launch_release, launch_wait until it is true, launch_result, launch_free;
 *	and last launch_exit.
 *
 * Every descriptor that the recorder opens must be close-on-exec, and it may have no other child.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "sampler/launch/account.h"

#define EXIT_RECORDER 125 /* the recorder's own failure */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct error;
struct launch;

enum launch_flags {
	LAUNCH_WAIT_ALL = 1, /* the run lasts until every descendant has ended */
	/* Another run follows, so the recorder keeps the descriptors that it inherited. */
	LAUNCH_MORE_RUNS = 2,
};

struct launch_result {
	int status;             /* the command's, as from wait(2) */
	struct account account; /* of every process that was waited for */
	bool interrupted;       /* someone asked the run to end, so no other should start */
	bool abandoned;         /* that cut LAUNCH_WAIT_ALL short */
	bool unseen_exit;       /* the adopted processes have ended, nobody knows how */
};

/*
 * Call first, before any thread or descriptor is made. Notes the signal state, limits, umask and
 * descriptors for the command to inherit; the recorder may then change its own. Blocks the
 * recorder's signals and sets its umask to 077. argv is main's.
 */
int launch_init(char **argv, struct error *err);

/* Finds the command as a shell would, and forks a child that waits to be released. */
int launch_prepare(char *const command[], unsigned flags, struct launch **out, struct error *err);

/*
 * Instead: follows processes that are not the recorder's children, and sends them nothing. The run
 * ends with the last, or when the recorder is asked to end. launch_fd() does not tell of the first.
 * Free the launch even after a failure.
 */
int launch_adopt(const pid_t *pids, size_t count, struct launch **out, struct error *err);

/* Instead: a released command of the recorder that this process was before an exec. */
struct launch *launch_inherit(pid_t pid);

/*
 * For a recorder that cannot go on, even from a signal handler: the last run's command if that is
 * still to be waited for, or 0. `status` is the one to end with otherwise, as from wait(2).
 */
pid_t launch_unfinished(int *status);

/* Whether any command has been released. */
bool launch_has_begun(void);

/* If none has: leaves the recorder as it was started, with no child, to execute a command itself.
 */
void launch_undo(void);

pid_t launch_pid(const struct launch *launch);

/* The file that will be executed. */
const char *launch_path(const struct launch *launch);

/* Lets the child execute the command, and returns once it has, or has failed to. */
int launch_release(struct launch *launch, char *const envp[], struct error *err);

/* The exit status for a failure of launch_prepare or launch_release: 125, 126 or 127. */
int launch_failure_status(int code);

/*
 * Passes signals on, and returns true as soon as the run has ended. Returns false after the
 * timeout, or sooner. While the program is stopped, so is the recorder, in here.
 */
bool launch_wait(struct launch *launch, int64_t timeout_ns);

/* For a caller that polls other descriptors too: readable when launch_wait has work. */
int launch_fd(const struct launch *launch);

const struct launch_result *launch_result(const struct launch *launch);

/* Ends a child that was never released. Accepts NULL. */
void launch_free(struct launch *launch);

/* Ends the recorder as a wait(2) status says, but dumps no core. */
void launch_exit(int status) __attribute__((noreturn));
