/* The calls that enqueue a kernel or a copy, and those that wait for them. */
#include <stdlib.h>

#include "interpose/opencl/layer.h"

#define NAME_SIZE 256 /* nearly every kernel's name fits */

/* A call that enqueues, while it lasts. */
struct enqueueing {
	struct command command;
	struct queue *queue; /* NULL if it is not recorded */
	cl_event *users;     /* where the program wants the event; may be NULL */
};

/* Returns where the driver is to put the event. */
static cl_event *begin(struct enqueueing *call, cl_command_queue handle, cl_event *users,
		       enum arena_operation_kind kind, uint32_t name, size_t bytes)
{
	struct queue *queue = queue_find(handle);
	struct arena_operation *operation = &call->command.operation;

	*call = (struct enqueueing){ .users = users };
	if (!scaler_host->origin(&operation->origin, name))
		return users;
	if (!queue || !queue->device) {
		scaler_host->lose(1);
		return users;
	}
	call->queue = queue;
	operation->kind = kind;
	operation->name = name;
	operation->device = queue->device;
	operation->bytes = bytes;
	return users ?: &call->command.event;
}

/* What it waited for is sent first, and so is known to have ended before the wait did. */
static void end_wait(const struct arena_origin *origin, uint32_t name)
{
	pending_harvest(NULL);
	scaler_host->send(&(struct arena_operation){
		.origin = *origin, .kind = ARENA_DEVICE_WAIT, .name = name });
}

static cl_int end(struct enqueueing *call, cl_bool blocks, cl_int status)
{
	struct command *command = &call->command;

	if (!call->queue || status != CL_SUCCESS)
		return status;
	command->operation.returned = scaler_host->now();
	if (call->users)
		below.clRetainEvent(command->event = *call->users);
	pending_add(call->queue, command);
	if (blocks)
		end_wait(&command->operation.origin, command->operation.name);
	return status;
}

static uint32_t kernel_name(cl_kernel kernel)
{
	char brief[NAME_SIZE];
	size_t size = 0;

	if (below.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(brief), brief, NULL) ==
	    CL_SUCCESS)
		return scaler_host->name(brief);
	below.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);

	char *whole = calloc(size + 1, 1);

	if (whole)
		below.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, whole, NULL);

	uint32_t name = whole && *whole ? scaler_host->name(whole) : 0;

	free(whole);
	return name;
}

static size_t volume(const size_t *region)
{
	return region ? region[0] * region[1] * region[2] : 0;
}

static size_t image_bytes(cl_mem image, const size_t *region)
{
	size_t pixel = 0;

	below.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof(pixel), &pixel, NULL);
	return pixel * volume(region);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): they take lists of parameters */

#define LIST(...) __VA_ARGS__

/* Defines a function in place of one that enqueues. Its other parameters are the same in all. */
#define ENQUEUE(function, kind, name, bytes, blocks, parameters, arguments)               \
	static cl_int function##_(cl_command_queue queue, LIST parameters, cl_uint count, \
				  const cl_event *after, cl_event *event)                 \
	{                                                                                 \
		struct enqueueing call;                                                   \
		cl_event *place = begin(&call, queue, event, kind, name, bytes);          \
		return end(&call, blocks,                                                 \
			   below.function(queue, LIST arguments, count, after, place));   \
	}

#define COPY(function, text, bytes, blocks, parameters, arguments) \
	ENQUEUE(function, ARENA_COPY, scaler_host->name(text), bytes, blocks, parameters, arguments)

/* Whether a map moves any bytes is up to the driver. */
#define MAP(function, parameters, arguments)                                                 \
	static void *function##_(cl_command_queue queue, cl_mem memory, cl_bool blocks,      \
				 LIST parameters, cl_uint count, const cl_event *after,      \
				 cl_event *event, cl_int *users_status)                      \
	{                                                                                    \
		struct enqueueing call;                                                      \
		cl_int status = CL_SUCCESS;                                                  \
		cl_event *place =                                                            \
			begin(&call, queue, event, ARENA_COPY, scaler_host->name("map"), 0); \
		void *address = below.function(queue, memory, blocks, LIST arguments, count, \
					       after, place, &status);                       \
		end(&call, blocks, status);                                                  \
		if (users_status)                                                            \
			*users_status = status;                                              \
		return address;                                                              \
	}

/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
typedef const size_t *triple;

ENQUEUE(clEnqueueNDRangeKernel, ARENA_KERNEL, kernel_name(kernel), 0, false,
	(cl_kernel kernel, cl_uint dimensions, triple offset, triple global, triple local),
	(kernel, dimensions, offset, global, local))
ENQUEUE(clEnqueueTask, ARENA_KERNEL, kernel_name(kernel), 0, false, (cl_kernel kernel), (kernel))
ENQUEUE(clEnqueueNativeKernel, ARENA_KERNEL, scaler_host->name("[native]"), 0, false,
	(void (*code)(void *), void *data, size_t size, cl_uint n, const cl_mem *list, const void **at),
	(code, data, size, n, list, at))

COPY(clEnqueueReadBuffer, COPY_TO_HOST, size, blocks,
	(cl_mem from, cl_bool blocks, size_t offset, size_t size, void *to),
	(from, blocks, offset, size, to))
COPY(clEnqueueWriteBuffer, COPY_TO_DEVICE, size, blocks,
	(cl_mem to, cl_bool blocks, size_t offset, size_t size, const void *from),
	(to, blocks, offset, size, from))
COPY(clEnqueueCopyBuffer, COPY_WITHIN, size, false,
	(cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size),
	(from, to, from_offset, to_offset, size))
COPY(clEnqueueFillBuffer, COPY_FILL, size, false,
	(cl_mem to, const void *pattern, size_t pattern_size, size_t offset, size_t size),
	(to, pattern, pattern_size, offset, size))

COPY(clEnqueueReadBufferRect, COPY_TO_HOST, volume(region), blocks,
	(cl_mem from, cl_bool blocks, triple at, triple host_at, triple region, size_t row,
	 size_t slice, size_t host_row, size_t host_slice, void *to),
	(from, blocks, at, host_at, region, row, slice, host_row, host_slice, to))
COPY(clEnqueueWriteBufferRect, COPY_TO_DEVICE, volume(region), blocks,
	(cl_mem to, cl_bool blocks, triple at, triple host_at, triple region, size_t row,
	 size_t slice, size_t host_row, size_t host_slice, const void *from),
	(to, blocks, at, host_at, region, row, slice, host_row, host_slice, from))
COPY(clEnqueueCopyBufferRect, COPY_WITHIN, volume(region), false,
	(cl_mem from, cl_mem to, triple at, triple to_at, triple region, size_t row, size_t slice,
	 size_t to_row, size_t to_slice),
	(from, to, at, to_at, region, row, slice, to_row, to_slice))

COPY(clEnqueueReadImage, COPY_TO_HOST, image_bytes(from, region), blocks,
	(cl_mem from, cl_bool blocks, triple at, triple region, size_t row, size_t slice, void *to),
	(from, blocks, at, region, row, slice, to))
COPY(clEnqueueWriteImage, COPY_TO_DEVICE, image_bytes(to, region), blocks,
	(cl_mem to, cl_bool blocks, triple at, triple region, size_t row, size_t slice,
	 const void *from),
	(to, blocks, at, region, row, slice, from))
COPY(clEnqueueCopyImage, COPY_WITHIN, image_bytes(from, region), false,
	(cl_mem from, cl_mem to, triple at, triple to_at, triple region),
	(from, to, at, to_at, region))
COPY(clEnqueueCopyImageToBuffer, COPY_WITHIN, image_bytes(from, region), false,
	(cl_mem from, cl_mem to, triple at, triple region, size_t offset),
	(from, to, at, region, offset))
COPY(clEnqueueCopyBufferToImage, COPY_WITHIN, image_bytes(to, region), false,
	(cl_mem from, cl_mem to, size_t offset, triple at, triple region),
	(from, to, offset, at, region))
COPY(clEnqueueFillImage, COPY_FILL, image_bytes(to, region), false,
	(cl_mem to, const void *colour, triple at, triple region), (to, colour, at, region))

MAP(clEnqueueMapBuffer, (cl_map_flags flags, size_t offset, size_t size), (flags, offset, size))
MAP(clEnqueueMapImage, (cl_map_flags flags, triple at, triple region, size_t *row, size_t *slice),
	(flags, at, region, row, slice))
COPY(clEnqueueUnmapMemObject, "unmap", 0, false, (cl_mem memory, void *at), (memory, at))
COPY(clEnqueueMigrateMemObjects, "migrate", 0, false,
	(cl_uint n, const cl_mem *list, cl_mem_migration_flags flags), (n, list, flags))

COPY(clEnqueueSVMMemcpy, "shared memory", size, blocks,
	(cl_bool blocks, void *to, const void *from, size_t size), (blocks, to, from, size))
COPY(clEnqueueSVMMemFill, COPY_FILL, size, false,
	(void *to, const void *pattern, size_t pattern_size, size_t size),
	(to, pattern, pattern_size, size))
COPY(clEnqueueSVMMap, "map", 0, blocks,
	(cl_bool blocks, cl_map_flags flags, void *at, size_t size), (blocks, flags, at, size))
COPY(clEnqueueSVMUnmap, "unmap", 0, false, (void *at), (at))
COPY(clEnqueueSVMMigrateMem, "migrate", 0, false,
	(cl_uint n, const void **list, const size_t *sizes, cl_mem_migration_flags flags),
	(n, list, sizes, flags))
/* clang-format on */

static cl_int clFinish_(cl_command_queue queue)
{
	struct arena_origin origin;
	uint32_t name = scaler_host->name("clFinish");
	bool is_recorded = pending_any() && scaler_host->origin(&origin, name);
	cl_int status = below.clFinish(queue);

	if (is_recorded)
		end_wait(&origin, name);
	return status;
}

/* A wait for the program's own events alone is one for another thread. */
static cl_int clWaitForEvents_(cl_uint count, const cl_event *events)
{
	struct arena_origin origin;
	uint32_t name = scaler_host->name("clWaitForEvents");
	bool is_for_device = false;

	for (cl_uint i = 0; events && i < count && !is_for_device; i++)
		is_for_device = queue_of_event(events[i]);

	bool is_recorded = is_for_device && pending_any() && scaler_host->origin(&origin, name);
	cl_int status = below.clWaitForEvents(count, events);

	if (is_recorded)
		end_wait(&origin, name);
	return status;
}

void commands_install(cl_icd_dispatch *layer)
{
#define INSTALL(function) layer->function = function##_;
	COMMAND_FUNCTIONS(INSTALL)
}
