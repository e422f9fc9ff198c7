/* The functions that the shim calls or wraps, found without dlsym(), which would touch dlerror().
 */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)
extern bool real_is_last; /* the shim was loaded after libc, into a running process */
#pragma GCC visibility pop

const struct link_map *real_own_map(void);

/* The function as the object with this soname defines it, whatever interposes on it. */
void *real_from(const char *soname, const char *name);

/* Likewise a variable, and its size. */
void *real_variable(const char *soname, const char *name, size_t *size);

/* What the name would have meant without the shim, as dlsym(RTLD_NEXT). */
void *real_next(const char *name);

/* In a wrapper: the function that it wraps. */
#define REAL(function)                                                      \
	({                                                                  \
		static void *found_;                                        \
		void *real_ = __atomic_load_n(&found_, __ATOMIC_RELAXED);   \
		if (!real_) {                                               \
			real_ = real_next(#function);                       \
			__atomic_store_n(&found_, real_, __ATOMIC_RELAXED); \
		}                                                           \
		(__typeof__(function) *)real_;                              \
	})
