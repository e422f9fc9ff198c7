/* scaler-top's screen: follows the recording, and obeys the keys. */
#pragma once

#include "report/top/watch.h"

/* The screen is open, and is closed on return. Returns the exit status. */
int live_run(struct watch *watch);
