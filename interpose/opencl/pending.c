/*
 * The commands that have not yet been seen to end, in a row for each queue. The driver is never
 * called with the lock held, since it may call the program back, and that may enqueue.
 */
#include <stdlib.h>

#include "interpose/opencl/layer.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue *busy; /* those that have commands, and some that have just had */

static bool read_time(cl_event event, cl_profiling_info which, uint64_t *ns)
{
	return below.clGetEventProfilingInfo(event, which, sizeof(*ns), ns, NULL) == CL_SUCCESS;
}

/* False if it has not ended. One that failed never ran. */
static bool send_if_ended(struct command *command)
{
	struct arena_operation *operation = &command->operation;
	cl_int status = CL_INVALID_EVENT;

	below.clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
			     &status, NULL);
	if (status != CL_COMPLETE)
		return status < CL_COMPLETE;
	if (read_time(command->event, CL_PROFILING_COMMAND_QUEUED, &operation->queued_ns) &&
	    read_time(command->event, CL_PROFILING_COMMAND_START, &operation->start_ns) &&
	    read_time(command->event, CL_PROFILING_COMMAND_END, &operation->end_ns))
		scaler_host->send(operation);
	else
		scaler_host->lose(1);
	return true;
}

/* With the lock held. It stops at the first that has not ended, unless that is to be given up. */
static void harvest(struct queue *queue, bool gives_up)
{
	if (queue->is_harvested)
		return;
	queue->is_harvested = true;
	for (struct command *command; (command = queue->oldest);) {
		pthread_mutex_unlock(&lock);

		bool has_ended = send_if_ended(command);

		pthread_mutex_lock(&lock);
		if (!has_ended && !gives_up)
			break;
		queue->oldest = command->next;
		pthread_mutex_unlock(&lock);
		if (has_ended)
			below.clReleaseEvent(command->event);
		free(command);
		pthread_mutex_lock(&lock);
	}
	queue->is_harvested = false;
}

/* A queue that leaves the list keeps its link, for a thread that is harvesting it. */
static void harvest_all(bool gives_up)
{
	for (struct queue *queue = busy; queue; queue = queue->next_busy)
		harvest(queue, gives_up);
	for (struct queue **link = &busy; *link;) {
		(*link)->is_busy = (*link)->oldest;
		if ((*link)->is_busy)
			link = &(*link)->next_busy;
		else
			*link = (*link)->next_busy;
	}
}

void pending_harvest(struct queue *queue)
{
	pthread_mutex_lock(&lock);
	if (queue)
		harvest(queue, false);
	else
		harvest_all(false);
	pthread_mutex_unlock(&lock);
}

static void harvest_at_exit(void)
{
	pthread_mutex_lock(&lock);
	harvest_all(true);
	pthread_mutex_unlock(&lock);
}

/* The events are the parent's. */
static void forget_in_child(void)
{
	for (struct queue *queue = busy; queue; queue = queue->next_busy) {
		queue->oldest = NULL;
		queue->is_busy = queue->is_harvested = false;
	}
	busy = NULL;
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

/* Handlers run in reverse, so one that is set this late runs while the driver still works. */
static void set_handlers(void)
{
	atexit(harvest_at_exit);
	pthread_atfork(NULL, NULL, forget_in_child);
}

void pending_add(struct queue *queue, const struct command *command)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct command *copy = malloc(sizeof(*copy));

	pthread_once(&once, set_handlers);
	if (!copy) {
		below.clReleaseEvent(command->event);
		scaler_host->lose(1);
		return;
	}
	*copy = *command;
	pthread_mutex_lock(&lock);
	harvest(queue, false);
	*(queue->oldest ? &queue->newest->next : &queue->oldest) = copy;
	queue->newest = copy;
	if (!queue->is_busy) {
		queue->is_busy = true;
		queue->next_busy = busy;
		busy = queue;
	}
	pthread_mutex_unlock(&lock);
}

bool pending_any(void)
{
	pthread_mutex_lock(&lock);

	bool any = busy;

	pthread_mutex_unlock(&lock);
	return any;
}

bool pending_holds(const struct queue *queue, cl_event event)
{
	pthread_mutex_lock(&lock);

	const struct command *command = queue ? queue->oldest : NULL;

	while (command && command->event != event)
		command = command->next;
	pthread_mutex_unlock(&lock);
	return command;
}
