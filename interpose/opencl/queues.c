/* Turns profiling on for each queue, and answers questions as if it had not. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "interpose/opencl/layer.h"

#define BUCKETS 251
#define DEVICES_MAX 256   /* later ones share a name with their likes */
#define PROPERTIES_MAX 64 /* words; a queue with more is left as it is */
#define NAME_SIZE 256

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for changes; reading needs none */
static struct queue *buckets[BUCKETS];

static struct queue **bucket_of(cl_command_queue handle)
{
	return &buckets[(uintptr_t)handle / sizeof(void *) % BUCKETS];
}

struct queue *queue_find(cl_command_queue handle)
{
	struct queue *queue = __atomic_load_n(bucket_of(handle), __ATOMIC_ACQUIRE);

	while (queue && queue->handle != handle)
		queue = queue->next;
	return queue;
}

struct queue *queue_of_event(cl_event event)
{
	cl_command_queue handle = NULL;

	below.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle,
			     NULL);
	return handle ? queue_find(handle) : NULL;
}

/* Of several with one name, the later ones are numbered. */
static uint32_t name_device(cl_device_id device, const char *model)
{
	static struct {
		cl_device_id device;
		uint32_t model;
	} known[DEVICES_MAX];
	uint32_t model_id = scaler_host->name(model);
	unsigned likes = 0;
	char numbered[NAME_SIZE + 16];
	size_t i = 0;

	for (; i < DEVICES_MAX && known[i].device && known[i].device != device; i++)
		likes += known[i].model == model_id;
	if (i == DEVICES_MAX)
		return model_id;
	snprintf(numbered, sizeof(numbered), "%s #%u", model, likes + 1);
	known[i].device = device;
	known[i].model = model_id;
	return likes ? scaler_host->name(numbered) : model_id;
}

/* `asked` is the program's list of properties, of `size` bytes. */
static void remember(cl_command_queue handle, cl_device_id device, bool is_profiled, bool is_secret,
		     const cl_queue_properties *asked, size_t size)
{
	char model[NAME_SIZE] = "";

	if (!handle)
		return;
	below.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof(model) - 1, model, NULL);
	pthread_mutex_lock(&lock);

	struct queue *queue = queue_find(handle);

	if (!queue && (queue = calloc(1, sizeof(*queue)))) {
		*queue = (struct queue){ handle, .next = *bucket_of(handle) };
		__atomic_store_n(bucket_of(handle), queue, __ATOMIC_RELEASE);
	}
	if (queue) {
		queue->device = is_profiled ? name_device(device, *model ? model : "device") : 0;
		queue->is_secret = is_secret;
		free(queue->asked);
		queue->asked = is_secret && size ? malloc(size) : NULL;
		queue->asked_size = queue->asked ? size : 0;
		if (queue->asked)
			memcpy(queue->asked, asked, size);
	}
	pthread_mutex_unlock(&lock);
}

static cl_command_queue create(cl_context context, cl_device_id device,
			       cl_command_queue_properties flags, cl_int *status)
{
	bool asked = flags & CL_QUEUE_PROFILING_ENABLE;
	cl_command_queue secret =
		asked ? NULL
		      : below.clCreateCommandQueue(context, device,
						   flags | CL_QUEUE_PROFILING_ENABLE, status);
	cl_command_queue queue =
		secret ?: below.clCreateCommandQueue(context, device, flags, status);

	remember(queue, device, asked || secret, secret, NULL, 0);
	return queue;
}

static cl_command_queue create_with_list(cl_context context, cl_device_id device,
					 const cl_queue_properties *asked, cl_int *status)
{
	cl_queue_properties list[PROPERTIES_MAX + 3] = { 0 }, *flags = NULL;
	cl_command_queue secret = NULL;
	size_t count = 0;

	for (; asked && asked[count] && count < PROPERTIES_MAX; count += 2) {
		list[count] = asked[count];
		list[count + 1] = asked[count + 1];
		flags = asked[count] == CL_QUEUE_PROPERTIES ? &list[count + 1] : flags;
	}
	if (!flags) {
		list[count] = CL_QUEUE_PROPERTIES;
		flags = &list[count + 1];
	}

	bool is_profiled = *flags & CL_QUEUE_PROFILING_ENABLE;

	/* The host enqueues nothing on a queue that is on the device. */
	if (!is_profiled && !(*flags & CL_QUEUE_ON_DEVICE) && count < PROPERTIES_MAX) {
		*flags |= CL_QUEUE_PROFILING_ENABLE;
		secret = below.clCreateCommandQueueWithProperties(context, device, list, status);
	}

	cl_command_queue queue =
		secret ?: below.clCreateCommandQueueWithProperties(context, device, asked, status);

	remember(queue, device, is_profiled || secret, secret, asked,
		 asked ? (count + 1) * sizeof(*asked) : 0);
	return queue;
}

/* Only OpenCL 1.0 has it. */
static cl_int set_property(cl_command_queue handle, cl_command_queue_properties flags,
			   cl_bool enable, cl_command_queue_properties *before)
{
	struct queue *queue = queue_find(handle);

	if (!queue || !queue->device)
		return below.clSetCommandQueueProperty(handle, flags, enable, before);

	cl_int status = below.clSetCommandQueueProperty(handle, flags & ~CL_QUEUE_PROFILING_ENABLE,
							enable, before);

	if (status == CL_SUCCESS && before && queue->is_secret)
		*before &= ~CL_QUEUE_PROFILING_ENABLE;
	if (status == CL_SUCCESS && (flags & CL_QUEUE_PROFILING_ENABLE))
		queue->is_secret = !enable;
	return status;
}

static cl_int get_asked(const struct queue *queue, size_t size, void *value, size_t *needed)
{
	size_t own_size;
	cl_int status = below.clGetCommandQueueInfo(queue->handle, CL_QUEUE_PROPERTIES_ARRAY, 0,
						    NULL, &own_size);

	if (status != CL_SUCCESS)
		return status;
	if (value && size < queue->asked_size)
		return CL_INVALID_VALUE;
	if (value && queue->asked)
		memcpy(value, queue->asked, queue->asked_size);
	if (needed)
		*needed = queue->asked_size;
	return CL_SUCCESS;
}

static cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info what, size_t size,
			     void *value, size_t *needed)
{
	struct queue *queue = queue_find(handle);

	if (queue && queue->is_secret && what == CL_QUEUE_PROPERTIES_ARRAY)
		return get_asked(queue, size, value, needed);
	if (queue && what == CL_QUEUE_REFERENCE_COUNT)
		pending_harvest(queue);

	cl_int status = below.clGetCommandQueueInfo(handle, what, size, value, needed);

	if (status == CL_SUCCESS && value && queue && queue->is_secret &&
	    what == CL_QUEUE_PROPERTIES)
		*(cl_command_queue_properties *)value &= ~CL_QUEUE_PROFILING_ENABLE;
	return status;
}

/* A program may learn here that all its work has ended, and never wait for it. */
static cl_int get_event_info(cl_event event, cl_event_info what, size_t size, void *value,
			     size_t *needed)
{
	cl_int status = below.clGetEventInfo(event, what, size, value, needed);

	if (status != CL_SUCCESS || !value)
		return status;
	if (what == CL_EVENT_COMMAND_EXECUTION_STATUS && *(cl_int *)value <= CL_COMPLETE)
		pending_harvest(NULL);
	if (what == CL_EVENT_REFERENCE_COUNT && *(cl_uint *)value > 1)
		*(cl_uint *)value -= pending_holds(queue_of_event(event), event);
	return status;
}

static cl_int get_times(cl_event event, cl_profiling_info what, size_t size, void *value,
			size_t *needed)
{
	const struct queue *queue = queue_of_event(event);

	if (queue && queue->is_secret)
		return CL_PROFILING_INFO_NOT_AVAILABLE;
	return below.clGetEventProfilingInfo(event, what, size, value, needed);
}

/* An event keeps its queue and its context alive. */
static cl_int release_queue(cl_command_queue handle)
{
	pending_harvest(NULL);
	return below.clReleaseCommandQueue(handle);
}

static cl_int release_context(cl_context context)
{
	pending_harvest(NULL);
	return below.clReleaseContext(context);
}

void queues_install(cl_icd_dispatch *layer)
{
	layer->clCreateCommandQueue = create;
	layer->clCreateCommandQueueWithProperties = create_with_list;
	layer->clSetCommandQueueProperty = set_property;
	layer->clGetCommandQueueInfo = get_queue_info;
	layer->clGetEventInfo = get_event_info;
	layer->clGetEventProfilingInfo = get_times;
	layer->clReleaseCommandQueue = release_queue;
	layer->clReleaseContext = release_context;
}
