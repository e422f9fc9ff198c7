/*
 * Preloaded into scaler-record. After the tracer's step number $STEP, it does $FAULT: "recorder"
 * kills that, "both" the tracer too, and "signal" sends SIGUSR1 to the process that is traced.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t traced;

static long after_step(long result)
{
	static long steps;
	const char *fault = getenv("FAULT"), *step = getenv("STEP");
	int number = errno;

	if (!traced || !fault || !step || ++steps != strtol(step, NULL, 10))
		return result;
	fputs("fault\n", stderr);
	if (strcmp(fault, "signal") == 0)
		kill(traced, SIGUSR1);
	else
		kill(getppid(), SIGKILL);
	if (strcmp(fault, "both") == 0)
		raise(SIGKILL);
	errno = number;
	return result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */

long ptrace(enum __ptrace_request request, ...)
{
	va_list rest;

	va_start(rest, request);
	traced = va_arg(rest, pid_t);
	void *address = va_arg(rest, void *), *data = va_arg(rest, void *);

	va_end(rest);
	long result =
		((__typeof__(ptrace) *)dlsym(RTLD_NEXT, "ptrace"))(request, traced, address, data);

	/* Reading changes nothing, so it is no step. */
	return request == PTRACE_GETREGSET || request == PTRACE_GET_RSEQ_CONFIGURATION
		       ? result
		       : after_step(result);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	return after_step(
		((__typeof__(pwrite) *)dlsym(RTLD_NEXT, "pwrite"))(fd, bytes, size, offset));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
