/* Why calls went uncounted or untimed: as facts for the report, and in the user's words. */
#pragma once

#include "interpose/shared/arena.h"

struct notes;

/* `symbol` is the function concerned, or "". What has been told before is dropped. */
void troubles_tell(struct notes *notes, enum trouble why, const char *file, const char *symbol);

/* Whether a program is known to have run without the shim. `comm` is the kernel's name for it. */
bool troubles_explain(const struct notes *notes, const char *comm);
