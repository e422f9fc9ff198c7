/* What the loader calls. */
#include "interpose/opencl/layer.h"

#include <string.h>

#define ENTRIES (sizeof(cl_icd_dispatch) / sizeof(void *))

const struct adapter_host *scaler_host;
cl_icd_dispatch below;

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
	static cl_icd_dispatch layer;
	size_t entries = num_entries < ENTRIES ? num_entries : ENTRIES;

	/* A second loader in the process has a table of its own. */
	if (!scaler_host || below.clFinish)
		return CL_INVALID_OPERATION;
	memcpy(&below, target_dispatch, entries * sizeof(void *));
	queues_install(&layer);
	commands_install(&layer);
	*num_entries_ret = (cl_uint)entries;
	*layer_dispatch_ret = &layer;
	return CL_SUCCESS;
}
