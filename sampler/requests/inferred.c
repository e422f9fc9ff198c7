#include "sampler/requests/inferred.h"

#include <fnmatch.h>

#include "interpose/shared/arena.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "sampler/arena/block.h"
#include "sampler/arena/catalog.h"
#include "sampler/run.h"
#include "sampler/threads/descriptors.h"
#include "sampler/threads/sockets.h"

/* Two connections that share a place here lose only the requests that overlap. */
#define CONNECTIONS 65536
#define PID_STRIDE 10133

enum direction {
	UNCLASSIFIED,
	NEITHER,
	INWARD,
	OUTWARD
};

struct transfer {
	int64_t pid, thread;
	uint64_t descriptor, end;
	enum direction direction;
	enum socket_side side;
};

struct connection {
	int64_t pid;
	uint64_t descriptor;
	uint64_t read_end; /* 0 once it has been answered */
	bool read_first;
	enum socket_side side;
};

/* A client connects, and so is never taken for one that reads first. */
static enum direction classify(const char *symbol)
{
	if (!fnmatch("?(__)@(read|readv|recv|recvfrom|recvmsg)?(_chk)", symbol, FNM_EXTMATCH))
		return INWARD;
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

void inferred_take(struct block *block, struct run *run, uint32_t site,
		   const struct arena_log_entry *entry)
{
	if (!run->arena->accepting || run->spans.marked)
		return;
	struct transfer transfer = { block->pid, block->thread, entry->object, entry->end,
				     .direction = direction_of(run, site) };

	if (transfer.direction == OUTWARD)
		transfer.side = socket_side_of(
			labels_text(&run->labels, descriptors_name(block, run, entry->object)));
	if (transfer.direction != NEITHER)
		*vec_add(&run->spans.inferrer.transfers) = transfer;
}

static struct connection *connection_of(struct inferrer *inferrer, const struct transfer *transfer)
{
	uint64_t place = (uint64_t)transfer->pid * PID_STRIDE + (uint32_t)transfer->descriptor;

	if (!inferrer->connections)
		inferrer->connections = mem_zeroed(CONNECTIONS, sizeof(struct connection));
	struct connection *connection = &inferrer->connections[place % CONNECTIONS];

	if (connection->pid != transfer->pid || connection->descriptor != transfer->descriptor)
		*connection = (struct connection){ transfer->pid, transfer->descriptor,
						   .read_first = transfer->direction == INWARD };
	return connection;
}

/* A connection that closed before it could be named was a server's if its first act was to read. */
static void pair(struct run *run, const struct transfer *transfer)
{
	struct connection *connection = connection_of(&run->spans.inferrer, transfer);

	connection->side = transfer->side ?: connection->side;
	if (transfer->direction == OUTWARD && connection->read_end &&
	    (connection->side ? connection->side == SOCKET_ACCEPTED : connection->read_first))
		spans_end_request(run, (struct record_span){ .thread = transfer->thread },
				  connection->read_end, transfer->end, NULL, 0);
	connection->read_end = transfer->direction == INWARD ? transfer->end : 0;
}

static int earlier(const void *a, const void *b)
{
	return COMPARE(((const struct transfer *)a)->end, ((const struct transfer *)b)->end);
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
}

void inferred_release(struct inferrer *inferrer)
{
	vec_free(&inferrer->transfers);
	vec_free(&inferrer->directions);
	free(inferrer->connections);
	inferrer->connections = NULL;
}
