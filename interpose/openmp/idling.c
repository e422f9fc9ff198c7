/*
 * Tells when a thread stood idle, and which other let it go on. That is the order of the run, which
 * sums lack. Each thread tells of few enough that their number grows only with the run's length.
 */
#include <time.h>

#include "interpose/openmp/graph.h"

#define GAP_US 500     /* a briefer stretch is told of only if the last was so long ago */
#define MEASURED_US 20 /* some hundred steps of the slowest clock */
#define MEMBER_BITS 16

static uint64_t gap;

static uint64_t microseconds(void)
{
	struct timespec now = { 0 };

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void idling_open(void)
{
	uint64_t begun_us = microseconds(), begun = scaler_host->now(), now = begun, us = 0;

	/* The program may have frozen its clock. */
	for (int i = 0; us < MEASURED_US && i < 100 * MEASURED_US; i++) {
		now = scaler_host->now();
		us = microseconds() - begun_us;
	}
	gap = (now - begun) * GAP_US / (us ?: MEASURED_US);
}

uint64_t stamp_of(uint32_t member, uint64_t now)
{
	return member < (1 << MEMBER_BITS) - 1 ? now << MEMBER_BITS | (member + 1) : 0;
}

uint32_t stamp_member(uint64_t stamp)
{
	return (stamp & ((1 << MEMBER_BITS) - 1)) - 1;
}

uint64_t stamp_time(uint64_t stamp, uint64_t now)
{
	int64_t age = (int64_t)((now - (stamp >> MEMBER_BITS)) << MEMBER_BITS) >> MEMBER_BITS;

	return age > 0 ? now - age : now;
}

uint64_t stamp_later(uint64_t a, uint64_t b)
{
	return !a || (b && (int64_t)(b - a) > 0) ? b : a;
}

bool idling_is_due(struct idler *idler, uint64_t since, uint64_t now)
{
	if (!idler->thread || !since || since > now)
		return false;
	if (now - since >= gap || now - idler->told >= gap)
		return true;
	idler->untold++;
	idler->untold_time += now - since;
	return false;
}

void idling_tell(struct idler *idler, const struct stretch *stretch, uint64_t now)
{
	struct arena_operation operation = construct_operation(stretch->construct);
	/* Among sums, the recorder keeps both ends if this is long. */
	uint64_t busy = stretch->since - idler->told, idle = now - stretch->since;
	uint64_t weight = (busy > idle ? busy : idle) + 1;
	uint64_t match = (idler->thread ^ now) * 0x9e3779b97f4a7c15;

	operation.peer = stretch->end;
	operation.message.match = match ^ match >> 32;
	if (stretch->waker) {
		operation.kind = ARENA_RELEASE;
		operation.origin.thread = stretch->waker;
		operation.origin.time = stretch->wake;
		operation.message.previous = stretch->wake - weight;
		scaler_host->send(&operation);
	}
	operation.kind = ARENA_IDLE;
	operation.origin.thread = idler->thread;
	operation.origin.time = stretch->since;
	operation.bytes = idler->untold;
	operation.message.posted = stretch->since - idler->untold_time;
	operation.message.previous = operation.message.posted - weight;
	operation.message.sharers = 1;
	scaler_host->send(&operation);
	*idler = (struct idler){ idler->thread, .told = now };
}
