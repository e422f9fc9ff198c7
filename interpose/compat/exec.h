/* exec.c wraps every way in libc to start a program, so as to hand it the shim. */
#pragma once

/* Stands in for syscall(SYS_execve, ...) and syscall(SYS_execveat, ...). */
long exec_by_number(long number, long a, long b, long c, long d, long e);
