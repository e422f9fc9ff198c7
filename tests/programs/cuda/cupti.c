/*
 * Stands in for libcupti.so.13, as its headers describe it. DROP=N drops every Nth record, as for
 * want of a buffer, and UNTIMED=N gives every Nth no times, as for want of the device's memory.
 */
#include <cupti_driver_cbid.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

static CUpti_CallbackFunc subscriber;
static bool heard[CUPTI_DRIVER_TRACE_CBID_SIZE], enabled[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint8_t *buffer;
static size_t room, used, records, dropped;
static uint64_t complete_at;

static bool is_every(const char *variable)
{
	return getenv(variable) && records % strtoul(getenv(variable), NULL, 10) == 0;
}

static void hand_over(void)
{
	if (buffer)
		complete(NULL, 0, buffer, room, used);
	buffer = NULL;
	room = used = 0;
}

static void on_call(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
	if (subscriber && heard[id])
		subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, data);
}

static void on_activity(const void *record, size_t size, uint64_t end_ns)
{
	size_t most;

	if (!enabled[((const CUpti_Activity *)record)->kind])
		return;
	records++;
	if (is_every("DROP")) {
		dropped++;
		return;
	}
	if (used + size > room) {
		while (driver_clock() < complete_at)
			;
		hand_over();
		request(&buffer, &room, &most);
	}

	CUpti_ActivityKernel9 *copy = memcpy(buffer + used, record, size);

	if (is_every("UNTIMED"))
		copy->start = copy->end = 0;
	used += size;
	complete_at = end_ns > complete_at ? end_ns : complete_at;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
	if (subscriber)
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	subscriber = callback;
	*handle = (CUpti_SubscriberHandle)&subscriber;
	driver_listener = (struct listener){ on_call, on_activity };
	return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
	subscriber = NULL;
	memset(heard, 0, sizeof(heard));
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
#define NAME_OF(function) id == CUPTI_DRIVER_TRACE_CBID_##function ? #function:
	*name = domain != CUPTI_CB_DOMAIN_DRIVER_API ? NULL : DRIVER_CALLS(NAME_OF) NULL;
	return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
				CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	heard[id] = enable;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
	*text = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : "an error";
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *ns)
{
	*ns = driver_clock();
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
	enabled[kind] = true;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
	enabled[kind] = false;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
					   CUpti_BuffersCallbackCompleteFunc completed)
{
	request = requested;
	complete = completed;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
	if (!complete)
		return CUPTI_ERROR_INVALID_OPERATION;
	if (flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || driver_clock() >= complete_at)
		hand_over();
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *start, size_t size, CUpti_Activity **record)
{
	uint8_t *next = start;

	if (*record)
		next = (uint8_t *)*record + ((*record)->kind == CUPTI_ACTIVITY_KIND_MEMCPY
						     ? sizeof(CUpti_ActivityMemcpy5)
						     : sizeof(CUpti_ActivityKernel9));
	*record = (CUpti_Activity *)next;
	return next < start + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
	*count = dropped;
	dropped = 0;
	return CUPTI_SUCCESS;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
