#include "interpose/adapters/relay.h"

#include "interpose/base/freestanding.h"
#include "interpose/stacks/capture.h"
#include "interpose/timing/frames.h"
#include "interpose/timing/hooks.h"
#include "interpose/timing/special.h"

#define PLACES 4096 /* that origins were last captured at; more take each other's room */
#define CALLERS 8   /* calls in progress that tell origins apart */
#define BURST 64    /* origins that are captured in a row after a quiet spell */

static uint32_t intern(const char *text, bool is_warning)
{
	union entry_key key = { .words = { 0 } };

	key.is_warning = is_warning;
	return store_id(store_intern(ENTRY_NAME, key, text, strlen(text)));
}

static uint32_t name_of(const char *text)
{
	return intern(text, false);
}

void relay_warn(const char *text)
{
	intern(text, true);
}

static uint64_t now(void)
{
	return clock_forbidden ? 0 : arch_clock();
}

/* About one for each period, in the whole process. Races only blur that. */
static bool is_capture_due(uint64_t time)
{
	static uint64_t paid_until;
	uint64_t period = arena->captures.period;

	if (paid_until > time + BURST * period)
		return false;
	paid_until = (paid_until > time ? paid_until : time) + period;
	return true;
}

/* A binding, such as Fortran's, makes all its calls from one site, so those around it count too. */
static uint64_t hash_of_place(const struct arena_origin *origin, uint32_t name, uintptr_t sp)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;
	const struct arena_frame *frame = local.top;
	uint64_t hash = ((sp * odd + origin->site) * odd + name) * odd;

	for (int i = 0; i < CALLERS && frame->sp != FRAME_FLOOR; i++, frame--)
		hash = (hash + frame->cell) * odd;
	return hash >> 32;
}

/* A stack is dear, so in a storm a call borrows that of the last with its sites, name and depth. */
static void find_stack(struct arena_thread *thread, struct arena_origin *origin, uint32_t name,
		       uintptr_t sp)
{
	static uint64_t places[PLACES] LARGE; /* a hash, and below it a capture's number */
	uint64_t hash = hash_of_place(origin, name, sp);
	uint64_t *place = &places[hash % PLACES], known = __atomic_load_n(place, __ATOMIC_RELAXED);
	uint32_t age = arena->operations.last_stack - (uint32_t)known;
	bool may_borrow = known >> 32 == hash && age < ORIGIN_STACKS / 2;
	uint32_t number = is_capture_due(arch_clock()) || !may_borrow ? capture_origin(thread) : 0;

	if (number)
		__atomic_store_n(place, hash << 32 | number, __ATOMIC_RELAXED);
	origin->is_lent = !number;
	origin->stack = number ?: may_borrow ? (uint32_t)known : 0;
}

static bool find_origin(struct arena_origin *origin, uint32_t name)
{
	uintptr_t sp = (uintptr_t)__builtin_frame_address(0);
	struct arena_thread *thread =
		arena->paused ? NULL : hook_claim(sp, (uintptr_t)__builtin_return_address(0));

	if (!thread)
		return false;
	frames_drop_stale(thread, sp, false);
	if (!frame_is_timed(local.top))
		frames_cut(thread);
	*origin = (struct arena_origin){
		.thread = origin_thread(thread->born, thread->tid),
		.site = ((const struct arena_cell *)store_at(thread->context))->site,
	};
	if (arena->captures.period)
		find_stack(thread, origin, name, sp);
	origin->time = arch_clock();
	hook_release();
	return true;
}

/* The next free place, whose number it sets; or NULL. */
static struct arena_operation *reserve(uint64_t *number)
{
	struct arena_operations *shared = &arena->operations;
	uint32_t ring = __atomic_load_n(&shared->ring, __ATOMIC_RELAXED);
	uint64_t written = __atomic_load_n(&shared->written, __ATOMIC_RELAXED);

	if (!ring || (uint64_t)ring + OPERATIONS_BYTES > store_mapped)
		return NULL;
	do {
		if ((int64_t)(written - __atomic_load_n(&shared->read, __ATOMIC_ACQUIRE)) >=
		    (int64_t)OPERATIONS_ROOM)
			return NULL;
	} while (!__atomic_compare_exchange_n(&shared->written, &written, written + 1, false,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	*number = written + 1;
	return (struct arena_operation *)store_at(ring) + written % OPERATIONS_ROOM;
}

static void send(const struct arena_operation *operation)
{
	const size_t own = offsetof(struct arena_operation, origin);
	uint64_t number = 0;
	struct arena_operation *place = clock_forbidden ? NULL : reserve(&number);

	if (!place) {
		__atomic_add_fetch(&arena->operations.overflowed, 1, __ATOMIC_RELAXED);
		return;
	}
	memcpy((char *)place + own, (const char *)operation + own, sizeof(*place) - own);
	place->sent = arch_clock();
	__atomic_store_n(&place->number, number, __ATOMIC_RELEASE);
}

static void lose(uint64_t count)
{
	__atomic_add_fetch(&arena->operations.lost, count, __ATOMIC_RELAXED);
}

const struct adapter_host *relay_open(void)
{
	static struct adapter_host host;
	uint32_t none = 0;

	host = (struct adapter_host){ name_of, find_origin, now, send, lose, relay_warn };
	/* The loser of a race has only used up address space. */
	if (!__atomic_load_n(&arena->operations.ring, __ATOMIC_RELAXED))
		__atomic_compare_exchange_n(&arena->operations.ring, &none,
					    store_take(BLOCK_OPERATIONS), false, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED);
	return &host;
}
