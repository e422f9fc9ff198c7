/* Whether a process's seccomp filters would punish the system calls of a visit, or of the shim. */
#pragma once

#include <sys/types.h>

struct error;

/* For a thread that is stopped. Fails unless all of them are known to be harmless. */
int filters_check(pid_t pid, pid_t tid, struct error *err);
