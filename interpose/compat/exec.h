/* exec.c wraps every way in libc to start a program, so as to hand it the shim. */
#pragma once

/* Looks up what every forked child would otherwise look up for itself. */
void exec_start(void);

/* Stands in for syscall(SYS_execve, ...) and syscall(SYS_execveat, ...). */
long exec_by_number(long number, long a, long b, long c, long d, long e);
