/* Small macros that every part uses. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define NS_PER_US 1000LL
#define NS_PER_MS 1000000LL
#define NS_PER_S 1000000000LL

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define SWAP(a, b)                        \
	do {                              \
		__typeof__(a) first_ = a; \
		(a) = b;                  \
		(b) = first_;             \
	} while (0)

/* Runs a function on the variable's address when it leaves scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Yields a guarded pointer and disarms its guard. */
#define TAKE(pointer)                                 \
	({                                            \
		__typeof__(pointer) taken_ = pointer; \
		(pointer) = NULL;                     \
		taken_;                               \
	})

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}

static inline void fd_closep(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
