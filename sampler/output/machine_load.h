/* How busy the machine is with anything but the recorder. */
#pragma once

#include <stdint.h>

struct machine_load {
	int64_t busy_ns;     /* on the CPUs that this process may use, stolen time included */
	int64_t recorder_ns; /* this process's part of it */
	int64_t stolen_ns;   /* a hypervisor's */
};

/* Running totals, as coarse as the kernel's tick. busy_ns is 0 where the kernel does not tell. */
struct machine_load machine_load_read(void);

/* Those that this process may use. */
int machine_count_cpus(void);
