/* What threads have long been waiting for, and who holds it, whether or not they ever let go. */
#pragma once

#include "sampler/run.h"

struct tasks;

/* Writes a RECORD_HELD for each such wait when it is first seen, and then each second. */
void holders_write(struct run *run, struct tasks *tasks, int64_t now_ns);
