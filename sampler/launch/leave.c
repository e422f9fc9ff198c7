#include "sampler/launch/leave.h"

#include <fcntl.h>
#include <stdio.h>

#include "lib/base/util.h"
#include "sampler/launch/launch.h"

/*
 * A container ends with its first process, and a terminal's session with its leader. And a shell
 * takes its terminal back, after which the program could neither read it nor be interrupted.
 */
static bool is_needed(void)
{
	CLEANUP(fd_closep) int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return getpid() == 1 ||
	       (terminal >= 0 && (getsid(0) == getpid() || tcgetpgrp(terminal) == getpid()));
}

int leave_running(struct launch *launch, bool may_leave, bool quiet)
{
	bool stays = !may_leave || is_needed();

	if (!quiet)
		fprintf(stderr,
			"scaler-record: the program (started as pid %d) runs on unrecorded%s\n",
			launch_pid(launch), stays ? "; waiting for it" : "");
	while (stays && !launch_wait(launch, NS_PER_S))
		continue;

	int status = stays ? launch_result(launch)->status : 0;

	launch_free(launch);
	return status;
}
