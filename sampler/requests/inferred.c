#include "sampler/requests/inferred.h"

#include <fnmatch.h>

#include "interpose/shared/arena.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "sampler/arena/block.h"
#include "sampler/arena/catalog.h"
#include "sampler/requests/trail.h"
#include "sampler/run.h"
#include "sampler/threads/descriptors.h"
#include "sampler/threads/sockets.h"

/* Two connections that share a place here lose only the requests that overlap. */
#define CONNECTIONS 65536
/* A request that is open while its threads take up more than these keeps only its last leg. */
#define FIRST_LEGS 1024

enum direction {
	UNCLASSIFIED,
	NEITHER,
	INWARD,
	RECEIVED, /* inward, by a call that takes only sockets */
	OUTWARD
};

struct transfer {
	int64_t pid;
	struct trail *trail;
	uint64_t descriptor, start, end;
	enum direction direction;
	enum socket_side side;
};

struct connection {
	int64_t pid;
	uint64_t descriptor;
	uint64_t read_end; /* 0 once it has been answered */
	bool read_first;
	enum socket_side side;
	uint16_t first_leg; /* which is the request's own if it starts at read_end */
};

/* A client connects, and so is never taken for one that reads first. */
static enum direction classify(const char *symbol)
{
	if (!fnmatch("?(__)read?(v|_chk)", symbol, FNM_EXTMATCH))
		return INWARD;
	if (!fnmatch("?(__)recv?(from|msg)?(_chk)", symbol, FNM_EXTMATCH))
		return RECEIVED;
	return !fnmatch("@(write|writev|send*|connect)", symbol, FNM_EXTMATCH) ? OUTWARD : NEITHER;
}

static enum direction direction_of(struct run *run, uint32_t site)
{
	struct inferrer *inferrer = &run->spans.inferrer;

	while (inferrer->directions.n <= site)
		vec_add(&inferrer->directions);
	if (!inferrer->directions.at[site])
		inferrer->directions.at[site] = classify(catalog_symbol(run->catalog, site));
	return inferrer->directions.at[site];
}

static enum socket_side side_of(struct run *run, int64_t label)
{
	struct inferrer *inferrer = &run->spans.inferrer;

	for (int64_t next; (next = (int64_t)inferrer->sides.n) <= label;)
		*vec_add(&inferrer->sides) = socket_side_of(labels_text(&run->labels, next));
	return inferrer->sides.at[label];
}

void inferred_take(struct block *block, struct run *run, uint32_t site,
		   const struct arena_log_entry *entry)
{
	struct inferrer *inferrer = &run->spans.inferrer;

	if (!run->arena->accepting || run->spans.marked)
		return;
	struct transfer transfer = { block->pid, .descriptor = entry->object, entry->start,
				     entry->end, direction_of(run, site) };

	if (transfer.direction == NEITHER)
		return;
	transfer.side = side_of(run, descriptors_name(block, run, entry->object));
	if (!block->trail)
		block->trail = *vec_add(&inferrer->trails) = trail_new(block->thread, entry->end);
	transfer.trail = block->trail;
	*vec_add(&inferrer->transfers) = transfer;
}

static struct connection *connection_of(struct inferrer *inferrer, const struct transfer *transfer)
{
	uint32_t place =
		arena_descriptor_place((int32_t)transfer->pid, (int32_t)transfer->descriptor);

	if (!inferrer->connections) {
		inferrer->connections = mem_zeroed(CONNECTIONS, sizeof(struct connection));
		inferrer->first_legs = mem_zeroed(FIRST_LEGS, sizeof(struct detail));
	}
	struct connection *connection = &inferrer->connections[place % CONNECTIONS];

	if (connection->pid != transfer->pid || connection->descriptor != transfer->descriptor)
		*connection = (struct connection){ transfer->pid, transfer->descriptor,
						   .read_first = transfer->direction != OUTWARD };
	connection->side = transfer->side ?: connection->side;
	return connection;
}

/* A connection that closed before it could be named was a server's if its first act was to read. */
static bool is_served(const struct connection *connection)
{
	return connection->side ? connection->side == SOCKET_ACCEPTED : connection->read_first;
}

/* The connection whose request the thread works on, or NULL. */
static struct connection *at_hand(const struct trail *trail)
{
	return trail->connection && trail->connection->read_end == trail->read_end
		       ? trail->connection
		       : NULL;
}

/* The thread turns from the request at hand, if it has one, to another. */
static void put_down(struct run *run, struct trail *trail, uint64_t time)
{
	struct inferrer *inferrer = &run->spans.inferrer;
	struct connection *connection = at_hand(trail);

	if (connection)
		connection->first_leg = inferrer->legs_taken++ % FIRST_LEGS;
	trail_cut(trail, run, time,
		  connection ? &inferrer->first_legs[connection->first_leg] : NULL);
}

/* What may as well be a file is taken to be read for the request at hand, until it is answered. */
static void take_read(struct run *run, const struct transfer *transfer,
		      struct connection *connection)
{
	struct trail *trail = transfer->trail;
	bool surely = connection->side || transfer->direction == RECEIVED;

	connection->read_end = transfer->end;
	if (!is_served(connection) || (!surely && at_hand(trail)))
		return;
	put_down(run, trail, transfer->start);
	trail_cut(trail, run, transfer->end, NULL);
	trail->connection = connection;
	trail->read_end = transfer->end;
}

/* A thread that read a request went on with it only if no other thread answers it. */
static void take_reply(struct run *run, const struct transfer *transfer,
		       const struct connection *connection)
{
	struct inferrer *inferrer = &run->spans.inferrer;
	struct trail *trail = transfer->trail;
	struct detail *first = &inferrer->first_legs[connection->first_leg];
	struct detail *last = &inferrer->last_leg;

	if (at_hand(trail) && trail->read_end > connection->read_end)
		put_down(run, trail, transfer->start);
	trail_cut(trail, run, transfer->end, last);
	detail_clip(last, connection->read_end);

	struct detail *legs[] = { first, last };
	size_t count = 1 + (first->start == connection->read_end && first->thread == last->thread);

	spans_end_request(
		run, (struct record_span){ .thread = last->thread, .flags = SPAN_INFERRED },
		connection->read_end, transfer->end, legs + 2 - count, last->damaged ? 0 : count);
}

static void pair(struct run *run, const struct transfer *transfer)
{
	struct connection *connection = connection_of(&run->spans.inferrer, transfer);

	if (transfer->direction != OUTWARD) {
		take_read(run, transfer, connection);
		return;
	}
	if (connection->read_end && is_served(connection))
		take_reply(run, transfer, connection);
	connection->read_end = 0;
}

static int earlier(const void *a, const void *b)
{
	return COMPARE(((const struct transfer *)a)->end, ((const struct transfer *)b)->end);
}

/* An ended thread's trail goes once no transfer that waits can be its own. */
static void advance_trails(struct run *run, uint64_t end)
{
	struct inferrer *inferrer = &run->spans.inferrer;
	size_t kept = 0;

	vec_each(transfer, &inferrer->transfers)
		transfer->trail->awaited = end;
	vec_each(at, &inferrer->trails) {
		struct trail *trail = *at;

		if (trail->orphaned && trail->awaited != end) {
			trail_free(trail);
			continue;
		}
		trail_advance(trail, run, end);
		inferrer->trails.at[kept++] = trail;
	}
	inferrer->trails.n = kept;
}

void inferred_settle(struct run *run, uint64_t end)
{
	struct inferrer *inferrer = &run->spans.inferrer;
	size_t later = 0;

	if (run->spans.marked)
		inferrer->transfers.n = 0;
	else
		run->spans.iterations.kind = ITERATION_INFERRED;
	vec_sort(&inferrer->transfers, earlier);
	vec_each(transfer, &inferrer->transfers) {
		if (transfer->end <= end)
			pair(run, transfer);
		else
			inferrer->transfers.at[later++] = *transfer;
	}
	inferrer->transfers.n = later;
	advance_trails(run, end);
}

void inferred_release(struct inferrer *inferrer)
{
	vec_each(trail, &inferrer->trails)
		trail_free(*trail);
	for (size_t i = 0; inferrer->first_legs && i < FIRST_LEGS; i++)
		detail_release(&inferrer->first_legs[i]);
	detail_release(&inferrer->last_leg);
	vec_free(&inferrer->trails);
	vec_free(&inferrer->transfers);
	vec_free(&inferrer->directions);
	vec_free(&inferrer->sides);
	free(inferrer->connections);
	free(inferrer->first_legs);
	*inferrer = (struct inferrer){ 0 };
}
