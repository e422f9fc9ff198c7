/* Between the stand-ins for NVIDIA's driver and for CUPTI. */
#pragma once

#include <cupti_activity.h>

/* Each call of the driver's that CUPTI can tell of. */
#define DRIVER_CALLS(X) X(cuLaunchKernel) X(cuMemcpyHtoD_v2) X(cuCtxSynchronize)

struct listener {
	void (*call)(CUpti_CallbackId id, const CUpti_CallbackData *data);
	void (*activity)(const void *record, size_t size, uint64_t end_ns);
};

extern struct listener driver_listener;

/* The GPU's, which is not the recording's. */
uint64_t driver_clock(void);
