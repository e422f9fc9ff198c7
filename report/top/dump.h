/* scaler-top --dump: records for a moment, and prints what each thread was doing as that ended. */
#pragma once

#include "report/top/watch.h"

/* Returns the exit status. */
int dump_run(struct watch *watch);
