/* What must be known of a process before one of its threads is borrowed. Reading changes nothing.
 */
#pragma once

#include "lib/base/vec.h"
#include "sampler/inject/landing.h"

struct error;

enum code_kind {
	CODE_UNKNOWN, /* in no file, or the vDSO */
	CODE_PLAIN,
	CODE_LIBC,
	CODE_LOADER,
	CODE_ALLOCATOR, /* another library that defines malloc() */
	CODE_SIGNAL,    /* the return from a handler; only a stack can tell */
	CODE_SHIM,      /* or the landing */
};

struct code {
	uint64_t start, size;
	enum code_kind kind;
};

struct subject {
	pid_t pid;
	int memory; /* its /proc file, which an exec leaves empty */
	struct unwinder *unwinder;
	VEC(struct code) code;
	VEC(struct code) lock_free; /* some functions of libc */
	bool has_own_allocator;     /* in the executable, whose frames thus prove nothing */
	bool has_other_shim;        /* from another file */
	struct landing_libc libc;
	uint64_t landing; /* where it fits, in the unused end of a page of code */
};

/* -EAGAIN if the process may still be starting. The subject is to be closed either way. */
int subject_open(struct subject *subject, pid_t pid, const char *shim, struct error *err);
void subject_close(struct subject *subject);

enum code_kind subject_code_at(const struct subject *subject, uint64_t address);

/* Whether it is in a function of libc that takes no lock, and in which programs expect signals. */
bool subject_is_lock_free(const struct subject *subject, uint64_t address);

bool subject_read(const struct subject *subject, const void *address, void *out, size_t size);

/* Whether any thread holds one of the loader's locks. */
bool subject_is_loading(const struct subject *subject);
