/*
 * Names communicators and messages so that all ranks agree, without a word between them. A
 * communicator goes by its members, its parent, and how many such were made before it.
 */
#include <stdlib.h>
#include <string.h>

#include "interpose/mpi/mpi.h"

#define GROUP_BUCKETS 256
#define CHANNELS (1U << 18) /* 4 MB, touched as it is used */
#define CHANNEL_TRIES 16
#define PEERS 4096 /* more share a place, which only keeps fewer messages single */
/* A late rank takes the brief messages that have piled up before the one whose sender waits. */
#define PILED_UP 4

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
int own_rank;
bool groups_are_closed;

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

uint64_t peer_note_send(int peer, uint64_t time)
{
	static uint64_t times[PEERS];
	uint64_t last = times[peer % PEERS];

	times[peer % PEERS] = time;
	return last;
}

uint64_t peer_note_receive(int peer, uint64_t time)
{
	static uint64_t times[PEERS][PILED_UP];
	uint64_t *own = times[peer % PEERS], oldest = *own;

	memmove(own, own + 1, (PILED_UP - 1) * sizeof(*own));
	own[PILED_UP - 1] = time;
	return oldest;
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

	if (*place || groups_are_closed || !library_has_world() ||
	    mpi.Comm_test_inter(communicator, &is_inter))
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
		group->is_inter = is_inter;
		group->alone = !is_inter && group->size < 2;
	}
	return *place = group;
}

/* Threads may make them from several parents at once, but from one only in turn. */
static void name_child(struct group *group, uint64_t members, const struct group *parent)
{
	uint64_t kin = mix(members, parent ? parent->id : 0);

	group->id = mix(kin, ++counter_of(kin)->messages);
}

void group_add(word communicator, const struct group *parent)
{
	group_forget(communicator);

	struct group *group = group_of(communicator);

	if (group)
		name_child(group, group->id, parent);
}

void group_add_twin(word communicator, const struct group *parent)
{
	size_t ranks_size = parent->size * sizeof(int);
	struct group *group = malloc(sizeof(*group) + ranks_size);

	group_forget(communicator);
	if (!group)
		return;
	*group = (struct group){ .handle = communicator,
				 .users = 1,
				 .size = parent->size,
				 .alone = parent->alone,
				 .is_inter = parent->is_inter };
	memcpy(group->ranks, parent->ranks, ranks_size);
	name_child(group, 0, parent);
	*place_of(communicator) = group;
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
