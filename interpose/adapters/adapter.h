/*
 * All that an adapter needs of the shim. An adapter is a library that the shim brings into a
 * program which uses some runtime; offer.c lists them. It may use libc freely. Its calls are not
 * counted, its frames are left out of stacks, and its time is overhead.
 */
#pragma once

#include <stdbool.h>

#include "interpose/shared/operations.h"

#define ADAPTER_EXPORTED __attribute__((visibility("default")))

/* The names of copies that every device's adapter has. */
#define COPY_TO_DEVICE "host to device"
#define COPY_TO_HOST "device to host"
#define COPY_WITHIN "device to device"
#define COPY_FILL "fill"

/* None of these blocks or makes a system call. */
struct adapter_host {
	/* The id of a text, which is the same in every process; 0 if there is no room. */
	uint32_t (*name)(const char *text);
	/*
	 * The calling thread, its call in progress, its stack and the time, for an operation of
	 * that name. False while nothing is being recorded.
	 */
	bool (*origin)(struct arena_origin *origin, uint32_t name);
	uint64_t (*now)(void);
	/* From any thread, in any order, and however late. */
	void (*send)(const struct arena_operation *operation);
	/* Counts operations that the adapter knows it has missed. */
	void (*lose)(uint64_t count);
	/* A sentence for the user, with its remedy. */
	void (*warn)(const char *text);
};

/* Each adapter defines it. The shim sets it before any of the adapter's code runs. */
extern ADAPTER_EXPORTED const struct adapter_host *scaler_host;

/*
 * Only of an adapter that stands in for functions of its runtime: the one that takes the calls to
 * this symbol from other objects, or NULL.
 */
ADAPTER_EXPORTED void *scaler_wrap(const char *symbol);
