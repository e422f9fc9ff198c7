/* The shim's side of shared/plans.h. Only a scan uses it, so one plan is made at a time. */
#pragma once

#include "interpose/patch/tables.h"

/* With no `numbers`, there is none. They are in the arena: check each where it is used. */
struct plan {
	const uint32_t *numbers;
	uint32_t count;
	enum plan_kind kind;
};

/* The newest with this key, unless that is damaged. The key 0 has none, here and below. */
struct plan plan_recall(uint64_t key);

void plan_begin(uint64_t key);
void plan_add(uint32_t number);

/* Shares the plan that was begun, if there is room. */
void plan_publish(enum plan_kind kind);
