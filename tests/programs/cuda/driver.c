/*
 * Stands in for libcuda.so.1, with a GPU that only keeps time. A function is its name, a kernel
 * takes a microsecond for each block, a copy a nanosecond for each byte, and a stream is its
 * number. Like the real one, it spins while it waits. WAKE_US is how long it takes to notice
 * that a wait is over.
 */
#include <cupti_driver_cbid.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

#include "stand_in.h"

#define STREAMS 2
#define LAUNCH_NS 5000

struct listener driver_listener;

static uint64_t busy_until[STREAMS];
static uint32_t correlation;

uint64_t driver_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void spin_until(uint64_t ns)
{
	while (driver_clock() < ns)
		;
}

static void tell(CUpti_CallbackId id, const char *function, const char *kernel, int site)
{
	correlation += site == CUPTI_API_ENTER;
	if (driver_listener.call)
		driver_listener.call(id, &(CUpti_CallbackData){ .callbackSite = site,
								.functionName = function,
								.symbolName = kernel,
								.correlationId = correlation });
}

#define TELL(function, kernel, site) \
	tell(CUPTI_DRIVER_TRACE_CBID_##function, #function, kernel, CUPTI_API_##site)

/* Returns its start. */
static uint64_t occupy(size_t stream, uint64_t ns)
{
	uint64_t now = driver_clock(), start = now > busy_until[stream] ? now : busy_until[stream];

	busy_until[stream] = start + ns;
	return start;
}

CUresult cuInit(unsigned flags)
{
	const char *path = getenv("CUDA_INJECTION64_PATH");
	void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
	int (*initialize)(void) = tool ? dlsym(tool, "InitializeInjection") : NULL;

	return flags || (path && !(initialize && initialize())) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
CUresult cuLaunchKernel(CUfunction kernel, unsigned blocks, unsigned y, unsigned z,
			unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
			CUstream stream, void **parameters, void **extra)
{
	TELL(cuLaunchKernel, (const char *)kernel, ENTER);
	spin_until(driver_clock() + LAUNCH_NS);

	uint64_t start = occupy((size_t)stream, blocks * 1000ULL);
	CUpti_ActivityKernel9 record = { .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
					 .start = start,
					 .end = start + blocks * 1000ULL,
					 .correlationId = correlation,
					 .name = (const char *)kernel };

	if (driver_listener.activity)
		driver_listener.activity(&record, sizeof(record), record.end);
	TELL(cuLaunchKernel, (const char *)kernel, EXIT);
	return CUDA_SUCCESS;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes)
{
	TELL(cuMemcpyHtoD_v2, NULL, ENTER);

	uint64_t start = occupy(0, bytes);
	CUpti_ActivityMemcpy5 record = { .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
					 .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
					 .bytes = bytes,
					 .start = start,
					 .end = start + bytes,
					 .correlationId = correlation };

	if (driver_listener.activity)
		driver_listener.activity(&record, sizeof(record), record.end);
	spin_until(record.end);
	TELL(cuMemcpyHtoD_v2, NULL, EXIT);
	return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
	TELL(cuCtxSynchronize, NULL, ENTER);
	for (size_t i = 0; i < STREAMS; i++)
		spin_until(busy_until[i]);
	spin_until(driver_clock() + 1000 * strtoull(getenv("WAKE_US") ?: "0", NULL, 10));
	TELL(cuCtxSynchronize, NULL, EXIT);
	return CUDA_SUCCESS;
}
