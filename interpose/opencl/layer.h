/*
 * The adapter for OpenCL: a layer of the ICD loader, or else its stand-in. It turns profiling on
 * for each queue, gives each kernel and copy an event, and reads the events' times once they have
 * ended. It sets no callback, for which some drivers start a thread. The program sees none of this.
 */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <pthread.h>

#include "interpose/adapters/adapter.h"

/* A kernel or a copy, from the call that enqueues it until it has been sent. */
struct command {
	struct arena_operation operation;
	cl_event event;
	struct command *next;
};

/* What is known of the queue at an address. It lasts for good, as events may outlive a queue. */
struct queue {
	cl_command_queue handle;
	struct queue *next;         /* in its bucket */
	uint32_t device;            /* its name; 0 if the queue is not profiled */
	bool is_secret;             /* the program did not ask for profiling */
	cl_queue_properties *asked; /* if it is secret: the list that it was made with, or NULL */
	size_t asked_size;

	/* Under the lock of pending.c. */
	struct command *oldest, *newest;
	struct queue *next_busy;
	bool is_busy, is_harvested;
};

/* The next layer's functions, or the loader's. */
extern cl_icd_dispatch below;

/* queues.c */
struct queue *queue_find(cl_command_queue handle); /* or NULL */
struct queue *queue_of_event(cl_event event);      /* or NULL */
void queues_install(cl_icd_dispatch *layer);

/* pending.c */
void pending_add(struct queue *queue, const struct command *command); /* takes over its event */
void pending_harvest(struct queue *queue); /* sends those that have ended; NULL: of all queues */
bool pending_any(void);
bool pending_holds(const struct queue *queue, cl_event event);

/* commands.c */
#define COMMAND_FUNCTIONS(X)          \
	X(clEnqueueNDRangeKernel)     \
	X(clEnqueueTask)              \
	X(clEnqueueNativeKernel)      \
	X(clEnqueueReadBuffer)        \
	X(clEnqueueWriteBuffer)       \
	X(clEnqueueCopyBuffer)        \
	X(clEnqueueFillBuffer)        \
	X(clEnqueueReadBufferRect)    \
	X(clEnqueueWriteBufferRect)   \
	X(clEnqueueCopyBufferRect)    \
	X(clEnqueueReadImage)         \
	X(clEnqueueWriteImage)        \
	X(clEnqueueCopyImage)         \
	X(clEnqueueCopyImageToBuffer) \
	X(clEnqueueCopyBufferToImage) \
	X(clEnqueueFillImage)         \
	X(clEnqueueMapBuffer)         \
	X(clEnqueueMapImage)          \
	X(clEnqueueUnmapMemObject)    \
	X(clEnqueueMigrateMemObjects) \
	X(clEnqueueSVMMemcpy)         \
	X(clEnqueueSVMMemFill)        \
	X(clEnqueueSVMMap)            \
	X(clEnqueueSVMUnmap)          \
	X(clEnqueueSVMMigrateMem)     \
	X(clFinish)                   \
	X(clWaitForEvents)

void commands_install(cl_icd_dispatch *layer);
