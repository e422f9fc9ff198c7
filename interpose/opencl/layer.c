/* What the loader calls; and, where that has no layers, what the shim does. */
#include "interpose/opencl/layer.h"

#include <dlfcn.h>
#include <string.h>

#define ENTRIES (sizeof(cl_icd_dispatch) / sizeof(void *))

const struct adapter_host *scaler_host;
cl_icd_dispatch below;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static cl_icd_dispatch layer;
static bool stands_in;

static void install(void)
{
	queues_install(&layer);
	commands_install(&layer);
}

ADAPTER_EXPORTED cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size,
				       void *param_value, size_t *param_value_size_ret)
{
	const cl_layer_api_version version = CL_LAYER_API_VERSION_100;

	if (param_name != CL_LAYER_API_VERSION ||
	    (param_value && param_value_size < sizeof(version)))
		return CL_INVALID_VALUE;
	if (param_value)
		memcpy(param_value, &version, sizeof(version));
	if (param_value_size_ret)
		*param_value_size_ret = sizeof(version);
	return CL_SUCCESS;
}

/* The loader fills in the functions that a layer leaves NULL. */
ADAPTER_EXPORTED cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
				    cl_uint *num_entries_ret,
				    const cl_icd_dispatch **layer_dispatch_ret)
{
	size_t entries = num_entries < ENTRIES ? num_entries : ENTRIES;

	/* A second loader in the process has a table of its own. */
	if (!scaler_host || below.clFinish)
		return CL_INVALID_OPERATION;
	memcpy(&below, target_dispatch, entries * sizeof(void *));
	pthread_once(&once, install);
	*num_entries_ret = (cl_uint)entries;
	*layer_dispatch_ret = &layer;
	return CL_SUCCESS;
}

/* All that the layer replaces or calls. */
#define FUNCTIONS(X)                          \
	COMMAND_FUNCTIONS(X)                  \
	X(clCreateCommandQueue)               \
	X(clCreateCommandQueueWithProperties) \
	X(clSetCommandQueueProperty)          \
	X(clGetCommandQueueInfo)              \
	X(clGetEventInfo)                     \
	X(clGetEventProfilingInfo)            \
	X(clReleaseCommandQueue)              \
	X(clReleaseContext)                   \
	X(clGetDeviceInfo)                    \
	X(clGetKernelInfo)                    \
	X(clGetImageInfo)                     \
	X(clRetainEvent)                      \
	X(clReleaseEvent)

static void stand_in_if_no_layer(void)
{
	static const char *const sonames[] = { "libOpenCL.so.1", "libOpenCL.so.2", "libOpenCL.so" };
	void *loader = NULL;

	if (below.clFinish)
		return;
	for (size_t i = 0; !loader && i < sizeof(sonames) / sizeof(*sonames); i++)
		loader = dlopen(sonames[i], RTLD_LAZY | RTLD_NOLOAD);
#define LOOK_UP(function) below.function = loader ? dlsym(loader, #function) : NULL;
	FUNCTIONS(LOOK_UP)
	dlerror(); /* or the program would get ours */
	stands_in = below.clFinish;
	if (!stands_in)
		scaler_host->warn(
			"what OpenCL does for the program is not recorded: its loader has "
			"no layers; use ocl-icd 2.3 or Khronos's");
}

/* Each function of the layer's needs a platform, so a loader that has layers has set them up. */
void *scaler_wrap(const char *symbol)
{
	static pthread_once_t decided = PTHREAD_ONCE_INIT;
	void *own = NULL;

	pthread_once(&once, install);
#define MATCH(function) own = strcmp(symbol, #function) == 0 ? (void *)layer.function : own;
	FUNCTIONS(MATCH)
	if (!own)
		return NULL;
	pthread_once(&decided, stand_in_if_no_layer);
	return stands_in ? own : NULL;
}
