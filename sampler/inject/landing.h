/*
 * The landing: the code that a borrowed thread runs. It is copied into the process, and does a
 * whole visit by itself: it loads and calls the shim, and then puts the thread back as it was. So
 * from the moment that the thread is diverted, nothing depends on the recorder.
 */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#include "interpose/shared/arena.h"
#include "interpose/shared/join.h"

#define VISIT_SESSION_SIZE 128

/* The landing writes a descriptor's number over the last slashes. */
#define VISIT_DESCRIPTOR_PATH "/proc/self/fd///////////"

/* Beside those of enum join_result. */
enum landing_result {
	LANDING_BUSY = JOIN_RESULTS, /* another thread is in the loader */
	LANDING_NO_MEMORY,
	LANDING_NOT_LOADED,
};

/* Where a visit leaves its outcome. */
struct mailbox {
	uint64_t visit; /* stored last */
	int64_t took_ns;
	int64_t result;
	const char *error; /* with LANDING_NOT_LOADED */
};

/* What a signal's handler does to the system call that the thread is to go back to. */
enum interruption {
	INTERRUPTION_NONE, /* there is no call */
	INTERRUPTION_UNLESS_RESTART,
	INTERRUPTION_ALWAYS,
};

/* What a visit needs of the process's glibc. All are addresses there. */
struct landing_libc {
	__typeof__(dlopen) *open;
	__typeof__(dlsym) *find;
	__typeof__(dlerror) *explain;
	__typeof__(pthread_mutex_trylock) *try_lock, *unlock;
	__typeof__(__errno_location) *locate_errno;
	ptrdiff_t last_error; /* from errno to the word behind dlerror() */
	pthread_mutex_t *locks;
	struct mailbox *mailbox;
};

/* On the thread's stack, as far as the end of `path`. */
struct visit {
	uint64_t id;
	struct landing_libc libc;
	uint64_t mask, blocked; /* of signals: the thread's own, and that for the visit */
	enum interruption interruption;

	/* The landing's variables. */
	struct timespec began, ended;
	uint64_t pending;
	struct {
		uintptr_t handler, flags, restorer, mask;
	} action;

	/* For a process that cannot open the shim by its path. */
	struct sockaddr_un recorder;
	socklen_t recorder_size;
	struct arena_request request;
	char descriptor_path[sizeof(VISIT_DESCRIPTOR_PATH)];

	char entry[sizeof(JOIN_ENTRY)];
	char session[VISIT_SESSION_SIZE];
	char path[PATH_MAX];
};

#pragma GCC visibility push(hidden)
/* The whole of it, which refers to nothing outside. */
extern const char landing_code[] __asm__("__start_scaler_landing");
extern const char landing_code_end[] __asm__("__stop_scaler_landing");

/* In each CPU's landing-ends.S. The first is where cpu_divert() sends the thread. */
extern const char landing_start[];
long landing_syscall(long a, long b, long c, long d, long number);
long landing_map_stack(void);
void landing_unmap_stack(long stack);
long landing_load_on(struct visit *visit, long stack); /* keeps the vector registers */

/* For that file. The first returns whether the thread's system call is to fail with EINTR. */
bool landing_run(struct visit *visit);
long landing_load(struct visit *visit);
#pragma GCC visibility pop
