/*
 * Numbers each message and collective, and follows it to the call that completes it. The nth send
 * of a channel goes to the nth receive that was posted for it. A wildcard's channel is known only
 * from its status, so it, and any receive that is posted behind it, gets its number on completion.
 */
#include <stdlib.h>

#include "interpose/mpi/mpi.h"

#define BUCKETS 4096

static struct request *requests[BUCKETS];
static uint64_t postings;
static size_t unnumbered;

size_t requests_active;
uint64_t request_serials;

/* A call's time is shared by what it receives, or else by what it sends. */
static size_t sharers_with(const struct request *request, size_t count, size_t sends)
{
	return request->kind != ARENA_SEND ? count - sends : sends == count ? count : 0;
}

static void send_off(const struct request *request, int peer, const struct call *call,
		     size_t sharers)
{
	if (call->recorded)
		scaler_host->send(&(struct arena_operation){
			.origin = call->origin,
			.kind = request->kind,
			.name = request->name,
			.bytes = request->bytes,
			.self = own_rank,
			.peer = peer,
			.message = { request->match, request->posted, request->previous, sharers,
				     call->blocks } });
}

static void take_number(struct request *request, int peer)
{
	struct channel *channel =
		channel_of(request->group, peer, request->tag, request->kind != ARENA_SEND);

	request->match = channel_match(channel);
	channel->messages += request->kind != ARENA_PROBE;
}

/* A send is told of at once: all that matters to its receiver is when it began. */
static void post(struct request *request, const struct call *call, size_t sharers)
{
	struct group *group = request->group;
	int peer = group_peer(group, request->rank);
	uint64_t time = call->recorded ? call->origin.time : scaler_host->now();

	if (request->kind == ARENA_COLLECTIVE) {
		/* Ranks may start persistent ones in any order, so each counts for itself. */
		request->match = request->persistent ? mix(request->match, 1)
						     : mix(group->id, ++group->collectives);
		/* One side of an intercommunicator may leave before all of its own have come. */
		request->rank &= !group->is_inter;
		request->previous = group->last_collective;
		group->last_collective = time;
	} else if (request->kind == ARENA_SEND && peer >= 0) {
		take_number(request, peer);
		request->previous = peer_note_send(peer, time);
		send_off(request, peer, call, sharers);
	}
}

static void post_for_later(struct request *request, const struct call *call)
{
	request->posted = 0;
	post(request, call, 1);
	request->posted = scaler_host->now();
	request->posting = ++postings;
	request->active = true;
	__atomic_add_fetch(&requests_active, 1, __ATOMIC_RELAXED);
	if (request->kind != ARENA_RECEIVE)
		return;
	request->unnumbered = unnumbered || request->rank < 0 || request->tag == ANY_TAG;
	if (request->unnumbered)
		unnumbered++;
	else
		take_number(request, group_peer(request->group, request->rank));
}

/* Those posted behind it would have the numbers of the next messages, so they move up. */
static void give_back_number(const struct request *request)
{
	int peer = group_peer(request->group, request->rank);
	struct channel *channel = channel_of(request->group, peer, request->tag, true);
	uint64_t match = request->match;

	for (uint64_t after = request->posting;;) {
		struct request *next = NULL;

		for (size_t i = 0; i < BUCKETS; i++)
			for (struct request *at = requests[i]; at; at = at->next)
				if (at->active && !at->unnumbered && at->posting > after &&
				    at->kind == ARENA_RECEIVE && at->group == request->group &&
				    at->rank == request->rank && at->tag == request->tag &&
				    (!next || at->posting < next->posting))
					next = at;
		if (!next)
			break;

		uint64_t its = next->match;

		next->match = match;
		match = its;
		after = next->posting;
	}
	channel->messages -= channel->messages > 0;
}

/* It changes only a copy, since a persistent wildcard stays one. */
static void finish(struct request request, const void *status, const struct call *call,
		   size_t sharers)
{
	if (request.kind == ARENA_COLLECTIVE) {
		send_off(&request, request.rank, call, sharers);
		return;
	}

	request.name = call->name;
	if (request.kind == ARENA_SEND) {
		request.kind = ARENA_DELIVERY;
		request.bytes = request.previous = 0;
		if (call->blocks)
			send_off(&request, group_peer(request.group, request.rank), call, sharers);
		return;
	}

	const int *envelope = request.has_no_status
				      ? (int[]){ request.rank, request.tag }
				      : (const int *)((const char *)status + abi.source_at);
	int peer = group_peer(request.group, envelope[0]), cancelled = 0;
	long long bytes = 0;

	if (request.active && !request.has_no_status)
		mpi.Test_cancelled(status, &cancelled);
	if (cancelled && !request.unnumbered)
		give_back_number(&request);
	if (cancelled || peer < 0)
		return;
	request.tag = envelope[1];
	if (request.unnumbered || !request.active)
		take_number(&request, peer);
	if (request.kind == ARENA_RECEIVE && call->recorded)
		request.previous = peer_note_receive(peer, request.posted ?: call->origin.time);
	if (!request.has_no_status)
		mpi.Get_elements_x(status, library_byte(), &bytes);
	request.bytes = bytes > 0 ? bytes : 0;
	send_off(&request, peer, call, sharers);
}

static bool has_partner(const struct request *request)
{
	if (!request->group)
		return false;
	if (request->kind == ARENA_COLLECTIVE)
		return !request->group->alone;
	return (request->kind != ARENA_SEND && request->rank == abi.any_source) ||
	       group_peer(request->group, request->rank) >= 0;
}

void requests_do(struct request *done, size_t count, word communicator, const struct call *call,
		 const void *status)
{
	size_t known = 0, sends = 0;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < count; i++) {
		done[i].group = group_of(handle_of(communicator));
		if (!has_partner(&done[i]))
			continue;
		sends += done[i].kind == ARENA_SEND;
		done[known++] = done[i];
	}
	for (size_t i = 0; i < known; i++) {
		size_t sharers = sharers_with(&done[i], known, sends);

		post(&done[i], call, sharers);
		if (done[i].kind != ARENA_SEND)
			finish(done[i], status, call, sharers);
	}
	pthread_mutex_unlock(&lock);
}

static struct request **place_of(word handle)
{
	struct request **place = &requests[mix(0, handle) % BUCKETS];

	while (*place && (*place)->handle != handle)
		place = &(*place)->next;
	return place;
}

static void deactivate(struct request *request)
{
	__atomic_sub_fetch(&requests_active, request->active, __ATOMIC_RELAXED);
	unnumbered -= request->unnumbered;
	request->active = request->unnumbered = false;
}

static void drop(word handle)
{
	struct request **place = place_of(handle), *request = *place;

	if (!request)
		return;
	*place = request->next;
	deactivate(request);
	group_release(request->group);
	free(request);
}

void request_keep(const struct request *request, word communicator, const struct call *call)
{
	struct request *kept = malloc(sizeof(*kept));

	pthread_mutex_lock(&lock);
	drop(request->handle);
	if (kept) {
		*kept = *request;
		kept->group = group_of(handle_of(communicator));
	}
	if (kept && has_partner(kept)) {
		kept->serial = __atomic_add_fetch(&request_serials, 1, __ATOMIC_RELAXED);
		kept->group->users++;
		*place_of(kept->handle) = kept;
		if (!kept->persistent)
			post_for_later(kept, call);
		else if (kept->kind == ARENA_COLLECTIVE)
			kept->match = mix(kept->group->id, ++kept->group->collectives);
	} else {
		free(kept);
	}
	pthread_mutex_unlock(&lock);
}

void request_start(word handle, const struct call *call)
{
	pthread_mutex_lock(&lock);

	struct request *request = *place_of(handle);

	if (request && request->persistent && !request->active)
		post_for_later(request, call);
	pthread_mutex_unlock(&lock);
}

void request_forget(word handle)
{
	pthread_mutex_lock(&lock);
	drop(handle);
	pthread_mutex_unlock(&lock);
}

static int posted_earlier(const void *left, const void *right)
{
	uint64_t a = ((const struct completion *)left)->request->posting;
	uint64_t b = ((const struct completion *)right)->request->posting;

	return (a > b) - (a < b);
}

void requests_complete(struct completion *done, size_t count, uint64_t serial, struct call *call)
{
	size_t known = 0, sends = 0;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < count; i++) {
		struct request *request = *place_of(done[i].handle);

		/* Another thread may already have been given the handle again. */
		if (request && request->active && request->serial <= serial) {
			request->serial = UINT64_MAX; /* a library may give several one handle */
			sends += request->kind == ARENA_SEND;
			done[known++] =
				(struct completion){ done[i].handle, done[i].status, request };
		}
	}
	if (known > 1)
		qsort(done, known, sizeof(*done), posted_earlier);
	if (known > sends && !call->recorded)
		call->recorded = scaler_host->origin(&call->origin, call->name);
	for (size_t i = 0; i < known; i++) {
		finish(*done[i].request, done[i].status, call,
		       sharers_with(done[i].request, known, sends));
		done[i].request->serial = 0;
		deactivate(done[i].request);
		if (!done[i].request->persistent)
			drop(done[i].handle);
	}
	pthread_mutex_unlock(&lock);
}
