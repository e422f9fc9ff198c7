/* AddressSanitizer refuses to start unless it is the first library in the loader's list. */
#pragma once

#include "interpose/patch/modules.h"
#include "interpose/patch/tables.h"

/* If its runtime is the caller of this dl_iterate_phdr(), leaves the shim out of the list. */
void hide_from_sanitizer(const struct module *caller, struct call *call);
