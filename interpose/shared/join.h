/* What the recorder and the shim agree on when the shim is loaded into a running process. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* `enum join_result JOIN_ENTRY(const char *session, const char *shim)`, called with LOCK_LOAD held.
 */
#define JOIN_ENTRY "scaler_join"

enum join_result {
	JOIN_DONE,
	JOIN_MORE,     /* its time was up; call again */
	JOIN_LEAVING,  /* a thread is still in a hook of the last recording */
	JOIN_TAKEN,    /* by another recorder */
	JOIN_LAUNCHED, /* the process has had the shim from its start */
	JOIN_NO_ARENA,
	JOIN_NO_CLOCK, /* the thread has made reading it a fault */
	JOIN_LOCKED,   /* by mlockall(), which would fill all of the arena */
	JOIN_RESULTS
};

/* Since glibc 2.35 these lie in a row in the loader's variable, and are its only recursive ones. */
#define LOADER_STATE "_rtld_global"

enum loader_lock {
	LOCK_LOAD, /* held throughout dlopen() and dlclose() */
	LOCK_LIST, /* while the list of objects changes, or dl_iterate_phdr() runs */
	LOCK_TLS,
	LOADER_LOCKS
};

static inline bool is_recursive_mutex(const pthread_mutex_t *mutex)
{
	return mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP && !mutex->__data.__spins &&
	       !mutex->__data.__list.__prev && !mutex->__data.__list.__next;
}

/* Where the locks are in LOADER_STATE or a copy of it; negative if they are not there. */
static inline ptrdiff_t loader_locks_offset(const char *state, size_t size)
{
	for (size_t at = 0; at + LOADER_LOCKS * sizeof(pthread_mutex_t) <= size;
	     at += _Alignof(pthread_mutex_t)) {
		const pthread_mutex_t *locks = (const pthread_mutex_t *)(state + at);

		if (is_recursive_mutex(locks + LOCK_LOAD) &&
		    is_recursive_mutex(locks + LOCK_LIST) && is_recursive_mutex(locks + LOCK_TLS))
			return (ptrdiff_t)at;
	}
	return -1;
}
