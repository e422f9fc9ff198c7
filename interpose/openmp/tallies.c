/* Numbers the constructs, and sums what each thread does for them between two sendings. */
#include "interpose/openmp/graph.h"

#define CONSTRUCTS 16384
#define TRIES 64
/* By the shim's clock, which runs at 25 MHz to 5 GHz: within an interval, and some seconds. */
#define SENDING_GAP (1ULL << 21)
#define ORIGIN_LIFE (1ULL << 30)

static struct construct {
	uint64_t key;
	uint32_t name;
	struct arena_origin origin;
} constructs[CONSTRUCTS];

/* The recorder keeps only the latest stacks, so an origin is taken again now and then. */
static bool renew(struct construct *construct, uint64_t key, const char *name)
{
	static bool busy;
	struct arena_origin origin;
	uint32_t id = scaler_host->name(name);

	if (!scaler_host->origin(&origin, id))
		return false;
	while (__atomic_test_and_set(&busy, __ATOMIC_ACQUIRE))
		sched_yield();
	if (!construct->key || construct->key == key) {
		construct->name = id;
		construct->origin = origin;
		__atomic_store_n(&construct->key, key, __ATOMIC_RELEASE);
	}
	__atomic_clear(&busy, __ATOMIC_RELEASE);
	return true;
}

/* For some constructs the runtime gives an address of its own, which the region then tells apart.
 */
uint16_t construct_of(const void *code, uint16_t region, const char *name, uint64_t now)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;
	uint64_t key = (((uintptr_t)code * odd + region) * odd + (uintptr_t)name) * odd | 1;

	for (size_t i = 0; i < TRIES; i++) {
		struct construct *construct = &constructs[((key >> 32) + i) % (CONSTRUCTS - 1) + 1];
		uint64_t found = __atomic_load_n(&construct->key, __ATOMIC_ACQUIRE);

		if (!found && !renew(construct, key, name))
			return 0;
		if (found == key && (int64_t)(now - construct->origin.time) > (int64_t)ORIGIN_LIFE)
			renew(construct, key, name);
		if (__atomic_load_n(&construct->key, __ATOMIC_ACQUIRE) == key)
			return construct - constructs;
	}
	scaler_host->lose(1);
	return 0;
}

struct arena_operation construct_operation(uint16_t construct)
{
	return (struct arena_operation){ .origin = constructs[construct].origin,
					 .name = constructs[construct].name,
					 .self = construct };
}

static void send_one(const struct tallies *tallies, struct tally *tally)
{
	struct arena_operation operation = construct_operation(tally->construct);

	operation.kind = tally->kind;
	operation.peer = tally->peer;
	operation.tally.count = tally->count;
	operation.tally.total = tally->total;
	operation.tally.longest = tally->longest;
	operation.origin.thread = tallies->thread;
	operation.origin.time = tally->since;
	scaler_host->send(&operation);
	tally->count = 0;
}

void tallies_add(struct tallies *tallies, enum arena_operation_kind kind, uint16_t construct,
		 uint16_t peer, uint64_t time, uint64_t now)
{
	struct tally *tally = tallies->at, *end = tally + TALLIES;

	if (!construct)
		return;
	while (tally < end && tally->count &&
	       (tally->construct != construct || tally->peer != peer || tally->kind != kind))
		tally++;
	if (tally == end) {
		tallies_send(tallies);
		tally = tallies->at;
	}
	if (!tally->count)
		*tally = (struct tally){ kind, construct, peer, .since = now - time };
	tally->count++;
	tally->total += time;
	tally->longest = time > tally->longest ? time : tally->longest;
}

void tallies_send(struct tallies *tallies)
{
	for (size_t i = 0; i < TALLIES && tallies->at[i].count; i++)
		send_one(tallies, &tallies->at[i]);
}

void tallies_send_if_due(struct tallies *tallies, uint64_t now)
{
	if (now - tallies->sent > SENDING_GAP) {
		tallies_send(tallies);
		tallies->sent = now;
	}
}
