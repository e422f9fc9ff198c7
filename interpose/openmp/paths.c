/*
 * The runtime reports a dependence only if the earlier task has yet to end, which depends on the
 * schedule. So they are worked out here, from the addresses that tasks name.
 */
#include <stdlib.h>

#include "interpose/openmp/graph.h"

#define FIRST_ROOM 16

struct address {
	const void *address;
	int sharing;
	struct need latest;
};

struct addresses {
	size_t count, room; /* a power of two */
	struct address at[];
};

void path_extend(struct path *path, uint16_t construct, uint64_t time)
{
	size_t i = 0, least = 1;

	while (i < path->count && path->constructs[i] != construct)
		i++;
	if (i == PATH_PARTS) {
		for (i = 2; i < PATH_PARTS; i++)
			least = path->parts[i] < path->parts[least] ? i : least;
		i = path->parts[least] < time ? least : 0;
		if (i) {
			path->parts[0] += path->parts[i];
			path->parts[i] = 0;
			path->constructs[i] = construct;
		}
	} else if (i == path->count) {
		path->parts[path->count++] = 0;
		path->constructs[i] = construct;
	}
	path->parts[i] += time;
	path->length += time;
}

struct gate *gate_new(void)
{
	struct gate *gate = malloc(sizeof(*gate));

	if (gate)
		*gate = (struct gate){ .users = 1 };
	return gate;
}

struct gate *gate_share(struct gate *gate)
{
	if (gate)
		__atomic_add_fetch(&gate->users, 1, __ATOMIC_RELAXED);
	return gate;
}

void gate_release(struct gate *gate)
{
	if (gate && !__atomic_sub_fetch(&gate->users, 1, __ATOMIC_ACQ_REL))
		free(gate);
}

static void lock(struct gate *gate)
{
	while (__atomic_test_and_set(&gate->locked, __ATOMIC_ACQUIRE))
		sched_yield();
}

void gate_reach(struct gate *gate, const struct path *path, uint16_t construct)
{
	if (!gate || __atomic_load_n(&gate->path.length, __ATOMIC_RELAXED) >= path->length)
		return;
	lock(gate);
	if (gate->path.length < path->length) {
		gate->path = *path;
		gate->construct = construct;
	}
	__atomic_clear(&gate->locked, __ATOMIC_RELEASE);
}

uint16_t gate_pass(struct gate *gate, struct path *path)
{
	if (!gate)
		return 0;
	lock(gate);
	if (gate->path.length > path->length)
		*path = gate->path;

	uint16_t construct = gate->construct;

	__atomic_clear(&gate->locked, __ATOMIC_RELEASE);
	return construct;
}

static struct address *place_of(struct addresses *addresses, const void *address)
{
	for (size_t i = (uintptr_t)address * 0x9e3779b97f4a7c15 >> 32;; i++) {
		struct address *place = &addresses->at[i & (addresses->room - 1)];

		if (!place->latest.after || place->address == address)
			return place;
	}
}

static bool make_room(struct addresses **addresses)
{
	struct addresses *old = *addresses;

	if (old && 2 * old->count < old->room)
		return true;

	size_t room = old ? 2 * old->room : FIRST_ROOM;
	struct addresses *new = calloc(1, sizeof(*new) + room * sizeof(*new->at));

	if (!new)
		return false;
	*new = (struct addresses){ old ? old->count : 0, room };
	for (size_t i = 0; old && i < old->room; i++)
		if (old->at[i].latest.after)
			*place_of(new, old->at[i].address) = old->at[i];
	free(old);
	*addresses = new;
	return true;
}

struct need addresses_order(struct addresses **addresses, const void *address, int sharing)
{
	if (!make_room(addresses))
		return (struct need){ 0 };

	struct address *place = place_of(*addresses, address);

	if (!place->latest.after || !sharing || sharing != place->sharing) {
		struct gate *after = gate_new();

		if (!after)
			return (struct need){ 0 };

		struct need earlier = place->latest;

		(*addresses)->count += !earlier.after;
		*place = (struct address){ address, sharing, { earlier.after, after } };
		gate_release(earlier.before);
	}
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a gate is never both before and after */
	return (struct need){ gate_share(place->latest.before), gate_share(place->latest.after) };
}

void addresses_free(struct addresses **addresses)
{
	for (size_t i = 0; *addresses && i < (*addresses)->room; i++) {
		gate_release((*addresses)->at[i].latest.before);
		gate_release((*addresses)->at[i].latest.after);
	}
	free(*addresses);
	*addresses = NULL;
}
