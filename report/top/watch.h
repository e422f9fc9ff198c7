/*
 * Runs scaler-record, and through it any command, on a terminal of their own: the screen is
 * scaler-top's. What the user has redirected stays so.
 */
#pragma once

#include "report/top/options.h"
#include "report/top/scratch.h"
#include "report/top/transcript.h"

struct watch {
	const struct top_options *options;
	struct scratch scratch;
	struct transcript transcript;
	pid_t recorder;
	int terminal;   /* the master of theirs */
	bool is_silent; /* nobody has that open */
	int signals;

	bool ended;    /* the recorder has, and so any command */
	int status;    /* then, as from wait(2) */
	int interrupt; /* the last signal that asked scaler-top to end, or 0 */
};

int watch_start(struct watch *watch, const struct top_options *options, struct error *err);

/*
 * Takes in output and signals. Returns after the timeout, or sooner if there was any, or if `fd`,
 * which may be -1, has input. A hang-up of that counts as SIGHUP.
 */
void watch_poll(struct watch *watch, int fd, int64_t timeout_ns);

/* As if typed at the command's terminal. False if that takes no more. */
bool watch_type(struct watch *watch, const char *text);

/* The command's terminal follows the size of the user's. */
void watch_resize(const struct watch *watch, int rows, int columns);

/* Ends the recorder and any command, unless they have ended, and passes on what they write. */
void watch_stop(struct watch *watch);

/* After that: prints the rest of their output, deletes the recording, and frees. */
void watch_release(struct watch *watch);

/* As a shell would give a wait(2) status. */
int watch_exit_status(int status);
