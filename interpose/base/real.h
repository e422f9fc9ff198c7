/* The functions that the shim calls or wraps, found without dlsym(), which would touch dlerror().
 */
#pragma once

/* The function as the object with this soname defines it, whatever interposes on it. */
void *real_from(const char *soname, const char *name);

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
