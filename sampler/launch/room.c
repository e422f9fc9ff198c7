#include "sampler/launch/room.h"

#include <errno.h>
#include <error.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "sampler/launch/command.h"
#include "sampler/launch/launch.h"
#include "sampler/launch/leave.h"
#include "sampler/launch/witness.h"

#define STACK_SHARE 64 /* of a limit, for each thread */
#define LEAST_STACK (1U << 20)
#define AWAIT_VARIABLE "SCALER_AWAITING"
#define OUT_OF_MEMORY "scaler-record: out of memory under ulimit -v or -d, so "
#define REMEDY "; set the limit inside the command, with prlimit\n"

static bool limited, ran_out;
static char *const *sole_command;
static char *sole_path;

/* Even with --quiet, since an earlier recording would pass for this one. */
static void say(const char *message)
{
	(void)!write(STDERR_FILENO, message, strlen(message));
}

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp): it never returns from these */

/* May run in any thread, and allocates nothing. An exec ends the other threads. */
static void give_up(void)
{
	static bool taken;
	char variable[sizeof(AWAIT_VARIABLE) + 16];
	int status;

	while (__atomic_exchange_n(&taken, true, __ATOMIC_RELAXED))
		pause();
	if (sole_path && !launch_has_begun()) {
		say(OUT_OF_MEMORY "nothing is recorded" REMEDY);
		launch_undo();
		command_execute(sole_path, sole_command, environ);
		_exit(EXIT_CANNOT_RUN);
	}
	say(OUT_OF_MEMORY "the recording is incomplete" REMEDY);
	pid_t program = launch_unfinished(&status);

	if (program) {
		witness_stop();
		snprintf(variable, sizeof(variable), AWAIT_VARIABLE "=%d", program);
		execle("/proc/self/exe", program_invocation_name, NULL,
		       (char *[]){ variable, NULL });
	}
	launch_exit(status);
}

/* When an allocation fails, our own code aborts. A library may use the NULL, or call error(). */
static void on_fault(int number)
{
	if (errno == ENOMEM)
		give_up();
	signal(number, SIG_DFL);
	raise(number);
}

/* NOLINTEND(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp) */

static void on_library_error(void)
{
	if (errno == ENOMEM)
		give_up();
}

void room_note(int code)
{
	ran_out = limited && (code == -ENOMEM || code == -EAGAIN); /* the second is for a stack */
}

void room_fall_back(void)
{
	if (ran_out)
		give_up();
}

/* Returns the new limit. */
static rlim_t raise_limit(int resource)
{
	struct rlimit limit;

	getrlimit(resource, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(resource, &limit);
	return limit.rlim_cur;
}

/* By default each thread reserves 8 MiB for its stack, and 64 MiB for a heap of its own. */
static void economize(rlim_t limit)
{
	pthread_attr_t attributes;
	size_t usual;

	mallopt(M_ARENA_MAX, 1);
	pthread_getattr_default_np(&attributes);
	pthread_attr_getstacksize(&attributes, &usual);
	pthread_attr_setstacksize(&attributes, MIN(usual, MAX(limit / STACK_SHARE, LEAST_STACK)));
	pthread_setattr_default_np(&attributes);
	pthread_attr_destroy(&attributes);
}

void room_make(char *const command[])
{
	rlim_t address_space = raise_limit(RLIMIT_AS), data = raise_limit(RLIMIT_DATA);
	struct error told_later;

	limited = MIN(address_space, data) != RLIM_INFINITY;
	if (!limited)
		return;
	economize(MIN(address_space, data));
	sole_command = command;
	if (command)
		command_find(command[0], &sole_path, &told_later);
	signal(SIGABRT, on_fault);
	signal(SIGSEGV, on_fault);
	error_print_progname = on_library_error;
}

void room_resume(char **argv)
{
	const char *program = getenv(AWAIT_VARIABLE);
	struct error err;

	if (!program || argv[1])
		return;
	if (launch_init(argv, &err) < 0)
		exit(EXIT_RECORDER);
	launch_exit(leave_running(launch_inherit((pid_t)strtol(program, NULL, 10)), false, true));
}
