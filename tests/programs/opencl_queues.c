/*
 * Prints all that OpenCL lets it see of profiling, on queues with and without. Then prints the time
 * of `blur` by the device's clock to standard error.
 */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define ITEMS 4096

static const char *source = "kernel void blur(global float *v) { float x = v[get_global_id(0)];"
			    "  for (int i = 0; i < 1000; i++) x = x * 0.999f + 1;"
			    "  v[get_global_id(0)] = x; }";
static float values[ITEMS];
static cl_ulong total_ns;

static void describe(cl_command_queue queue)
{
	cl_queue_properties flags = 0, list[8] = { 0 };
	size_t size = 0;
	cl_uint references = 0;

	clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL);
	clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof(list), list, &size);
	clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof(references), &references,
			      NULL);
	printf("flags %lu, list of %zu: %lu %lu, %u references\n", flags, size, list[0], list[1],
	       references);
}

static void use(cl_command_queue queue, cl_kernel kernel, cl_mem buffer)
{
	size_t items = ITEMS;
	cl_ulong start = 0, end = 0;
	cl_event event;

	describe(queue);
	clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof(values), values, 0, NULL, NULL);
	clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, &event); /* BLUR */
	clWaitForEvents(1, &event);                                                    /* WAIT */
	printf("times %d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START,
						     sizeof(start), &start, NULL));
	clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL);
	total_ns += end - start;
	clReleaseEvent(event);
	printf("refused %d\n", clEnqueueReadBuffer(queue, buffer, CL_TRUE, 1, sizeof(values),
						   values, 0, NULL, NULL));
	clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(values), values, 0, NULL, NULL);
	printf("value %.3f\n", values[0]);
	clReleaseCommandQueue(queue);
}

/* The layer has an event of its own to hide only until the command ends. */
static void count_references(cl_context context, cl_command_queue queue, cl_mem buffer)
{
	cl_event gate = clCreateUserEvent(context, NULL), event;
	cl_uint references = 0;

	clEnqueueFillBuffer(queue, buffer, values, 4, 0, sizeof(values), 1, &gate, &event);
	clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof(references), &references, NULL);
	printf("%u references\n", references);
	clSetUserEventStatus(gate, CL_COMPLETE);
	clFinish(queue);
}

int main(void)
{
	const cl_queue_properties plain[] = { CL_QUEUE_PROPERTIES, 0, 0 };
	const cl_queue_properties timed[] = { CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0 };
	cl_platform_id platform;
	cl_device_id device;

	if (clGetPlatformIDs(1, &platform, NULL) ||
	    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
		return 77;

	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(values), NULL, NULL);

	clBuildProgram(program, 1, &device, "", NULL, NULL);

	cl_kernel kernel = clCreateKernel(program, "blur", NULL);

	clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
	printf("layers %s\n", getenv("OPENCL_LAYERS") ?: "unset");
	use(clCreateCommandQueue(context, device, 0, NULL), kernel, buffer);
	use(clCreateCommandQueueWithProperties(context, device, NULL, NULL), kernel, buffer);
	use(clCreateCommandQueueWithProperties(context, device, plain, NULL), kernel, buffer);
	use(clCreateCommandQueueWithProperties(context, device, timed, NULL), kernel, buffer);
	count_references(context, clCreateCommandQueue(context, device, 0, NULL), buffer);
	fprintf(stderr, "%lu\n", total_ns);
	return 0;
}
