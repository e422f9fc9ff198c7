/*
 * The adapter for CUDA: a library that the driver injects, and that loads CUPTI. Callbacks tell of
 * each call on its own thread. Activity records come later, on any thread, with the device's times
 * and the number of the call.
 */
#pragma once

#include <cupti_activity.h>

#include "interpose/adapters/adapter.h"

#define CUPTI_FUNCTIONS(X)                \
	X(cuptiSubscribe)                 \
	X(cuptiUnsubscribe)               \
	X(cuptiEnableCallback)            \
	X(cuptiGetCallbackName)           \
	X(cuptiGetResultString)           \
	X(cuptiGetTimestamp)              \
	X(cuptiActivityEnable)            \
	X(cuptiActivityDisable)           \
	X(cuptiActivityRegisterCallbacks) \
	X(cuptiActivityFlushAll)          \
	X(cuptiActivityGetNextRecord)     \
	X(cuptiActivityGetNumDroppedRecords)

struct cupti {
#define POINTER_TO(function) __typeof__(function) *(function);
	CUPTI_FUNCTIONS(POINTER_TO)
};

extern struct cupti cupti;

/* calls.c */
void calls_hear(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
void calls_enable(CUpti_SubscriberHandle subscriber);

enum call_fate {
	CALL_FORGOTTEN,
	CALL_PAUSED,
	CALL_RECORDED,
};

/* Fills in what the call with this number knew of an operation. */
enum call_fate calls_recall(uint32_t correlation, struct arena_operation *operation);

/* activity.c */
CUptiResult activity_start(void);
void activity_flush(bool is_last);
void activity_stop(void);
