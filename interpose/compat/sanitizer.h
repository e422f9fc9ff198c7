/* What a program that is built with a sanitizer needs, for its reports to read as they do alone. */
#pragma once

#include "interpose/patch/modules.h"
#include "interpose/patch/tables.h"

/*
 * Whether the process has a sanitizer's runtime. Those take their stacks from return addresses, by
 * frame pointers or as each function begins, and match suppressions against them. So none may be
 * replaced, and calls are only counted. False under --exact, which asks for every call's time.
 */
bool sanitizer_needs_callers(void);

/* Sends a call of pthread_create() past the shim's, which would be taken for the creator. */
void sanitizer_skip_wrapper(struct module *caller, struct call *call);

/*
 * AddressSanitizer refuses to start unless it is the first library in the loader's list. If its
 * runtime is the caller of this dl_iterate_phdr(), leaves the shim out of the list.
 */
void hide_from_sanitizer(const struct module *caller, struct call *call);
