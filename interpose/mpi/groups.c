/*
 * Names communicators and messages so that all ranks agree, without a word between them. A
 * communicator goes by its members, and by how many with those members were made before it.
 */
#include <stdlib.h>

#include "interpose/mpi/mpi.h"

#define GROUP_BUCKETS 256
#define CHANNELS (1U << 18) /* 4 MB, touched as it is used */
#define CHANNEL_TRIES 16
#define PEERS 4096 /* more share a place, which only keeps fewer sends single */

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
int own_rank;

static struct group *groups[GROUP_BUCKETS];

/*
 * Where tags are never used again the table fills up, and a newcomer then begins at 0 each time,
 * which is right for it.
 */
static struct channel *counter_of(uint64_t id)
{
	static struct channel channels[CHANNELS], homeless;

	for (size_t i = 0; i < CHANNEL_TRIES; i++) {
		struct channel *channel = &channels[(id + i) % CHANNELS];

		channel->id = channel->id ?: id;
		if (channel->id == id)
			return channel;
	}
	homeless = (struct channel){ .id = id };
	return &homeless;
}

struct channel *channel_of(const struct group *group, int peer, int tag, bool inward)
{
	uint64_t ends = inward ? (uint64_t)peer << 32 | own_rank : (uint64_t)own_rank << 32 | peer;

	/* A rank that sends to itself counts each end on its own. */
	return counter_of(mix(mix(group->id, ends), (uint32_t)tag) << 1 | inward);
}

uint64_t channel_match(const struct channel *channel)
{
	return mix(channel->id >> 1, channel->messages);
}

uint64_t *last_send_to(int peer)
{
	static uint64_t times[PEERS];

	return &times[peer % PEERS];
}

static word world_group(void)
{
	static word world;

	if (!world && !mpi.Comm_group(library_world(), &world))
		mpi.Group_rank(world, &own_rank);
	return world;
}

/* It has its size, its ranks and their hash as its id. NULL without memory. */
static struct group *read_members(int (*members_of)(word, word *), word communicator)
{
	word members = 0;
	int size = 0;

	if (members_of(communicator, &members))
		return NULL;
	mpi.Group_size(members, &size);

	struct group *group = calloc(1, sizeof(*group) + size * sizeof(int));
	int *own = calloc(size + 1, sizeof(int));

	if (group && own) {
		for (int i = 0; i < size; i++)
			own[i] = i;
		mpi.Group_translate_ranks(members, size, own, world_group(), group->ranks);
		group->size = size;
		for (int i = 0; i < size; i++)
			group->id = mix(group->id, (uint64_t)group->ranks[i] + 1);
	}
	free(own);
	mpi.Group_free(&members);
	return group;
}

static struct group **place_of(word communicator)
{
	struct group **place = &groups[mix(0, communicator) % GROUP_BUCKETS];

	while (*place && (*place)->handle != communicator)
		place = &(*place)->next;
	return place;
}

struct group *group_of(word communicator)
{
	struct group **place = place_of(communicator);
	int is_inter = 0;

	if (*place || mpi.Comm_test_inter(communicator, &is_inter))
		return *place;

	struct group *group = read_members(mpi.Comm_group, communicator);

	if (group && is_inter) {
		uint64_t local = group->id;

		free(group);
		if ((group = read_members(mpi.Comm_remote_group, communicator)))
			group->id += local;
	}
	if (group) {
		group->handle = communicator;
		group->users = 1;
		group->alone = !is_inter && group->size < 2;
	}
	return *place = group;
}

void group_add(word communicator)
{
	group_forget(communicator);

	struct group *group = group_of(communicator);

	if (group)
		group->id = mix(group->id, ++counter_of(group->id)->messages);
}

void group_forget(word communicator)
{
	struct group **place = place_of(communicator), *group = *place;

	if (group) {
		*place = group->next;
		group_release(group);
	}
}

void group_release(struct group *group)
{
	if (!--group->users)
		free(group);
}

int group_peer(const struct group *group, int rank)
{
	return rank >= 0 && rank < group->size ? group->ranks[rank] : -1;
}
