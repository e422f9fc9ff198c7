/* A time namespace shifts the monotonic clocks of its processes, but not perf's time stamps. */
#pragma once

#include <stdint.h>

/* How far a process's monotonic clocks are ahead of the kernel's; for 0 or one that is gone, the
 * recorder's. */
int64_t time_namespace_offset_ns(int64_t pid);

/* CLOCK_MONOTONIC_RAW as the kernel has it: the clock of perf and of the recording. */
int64_t time_namespace_kernel_ns(void);
