/* Why a process cannot be joined. Each message follows its name, and ends with the remedy. */
#pragma once

#include <sys/types.h>

struct error;

/* All that can be told without touching it. */
int refusal_check(pid_t pid, struct error *err);

/* For a thread that ptrace has refused. */
int refusal_explain_trace(pid_t pid, pid_t tid, struct error *err);
