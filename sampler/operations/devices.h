/* Puts a device's operations on the host's clock, and in lanes. */
#pragma once

#include "interpose/shared/operations.h"
#include "lib/base/vec.h"
#include "lib/formats/recording/records.h"

struct index;

struct device_work {
	struct record_operation record;
	int64_t pid;
	int64_t start_ns;                /* by the device's clock */
	int64_t least_ahead, most_ahead; /* that the host's clock can be of that */
};

typedef VEC(struct device_work) device_work_list;

/*
 * The record's instants are those of its origin and of its sending. False if the device's times
 * make no sense.
 */
bool device_work_add(device_work_list *list, int64_t pid, const struct record_operation *record,
		     const struct arena_operation *sent, int64_t returned_ns);

/* Completes the records. `devices` holds what is known of each; its values are for free(). */
void devices_place(struct index **devices, device_work_list *list);
