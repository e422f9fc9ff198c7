/* Uses the stand-in driver in the way that its first argument names, with kernels of N
 * microseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

#define LAUNCH(name, us, stream) \
	cuLaunchKernel((CUfunction)(name), us, 1, 1, 1, 1, 1, 0, (CUstream)(stream), NULL, NULL)

__attribute__((noinline)) static void prepare(uint64_t us)
{
	for (uint64_t end = driver_clock() + us * 1000; driver_clock() < end;)
		for (volatile int i = 0; i < 2000; i++)
			;
}

static void ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
}

static void step(const char *way, unsigned us)
{
	if (!strcmp(way, "starve"))
		prepare(2ULL * us);
	if (!strcmp(way, "copy"))
		cuMemcpyHtoD(0, NULL, 3000ULL * us);              /* COPY */
	LAUNCH("_Z4blurPf", strcmp(way, "tail") ? us : 40000, 0); /* BLUR */
	if (!strcmp(way, "streams"))
		LAUNCH("scale", us / 2, 1);
	if (!strcmp(way, "tail"))
		LAUNCH("sharpen", us, 0); /* SHARPEN */
	if (strcmp(way, "storm") != 0)
		cuCtxSynchronize(); /* SYNC */
}

int main(int argc, char **argv)
{
	CUpti_SubscriberHandle handle;

	if (argc != 4 || cuInit(0) != CUDA_SUCCESS || getenv("CUDA_INJECTION64_PATH"))
		return 1;
	for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
		step(argv[1], strtoul(argv[3], NULL, 10));
	cuCtxSynchronize();
	if (!strcmp(argv[1], "subscribe"))
		printf("%d\n", cuptiSubscribe(&handle, ignore, NULL));
	return 0;
}
