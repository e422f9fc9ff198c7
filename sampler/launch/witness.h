/*
 * A signal sent to the process group has reached the program already, and one sent to the recorder
 * alone must be passed on; but the two look alike. So an idle process stays in the group with its
 * signals blocked, and is asked whether it got the signal too. It ends with the recorder.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct error;

/* argv is main's. wait(2) does not see this child. */
int witness_start(char **argv, struct error *err);

pid_t witness_pid(void);

/* Whether it got this signal from this sender (0 for the kernel). Each is answered for once. */
bool witness_saw(int number, pid_t sender);

/* Until the next call, it sends the recorder SIGCONT whenever `pid` is not stopped. 0 for none. */
void witness_watch(pid_t pid);

/* Ends and reaps it, since a container's init may not. */
void witness_stop(void);
