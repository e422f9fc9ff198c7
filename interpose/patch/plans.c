#include "interpose/patch/plans.h"

#include "interpose/base/freestanding.h"

#define MAX_NUMBERS (1U << 20)

static uint32_t draft[MAX_NUMBERS] LARGE;
static uint32_t drafted;
static uint64_t draft_key;

static uint32_t sum_of(uint64_t key, const uint32_t *numbers, uint32_t count)
{
	uint64_t sum = hash_word(key, count);

	for (uint32_t i = 0; i < count; i++)
		sum = hash_word(sum, numbers[i]);
	return sum >> 32;
}

struct plan plan_recall(uint64_t key)
{
	uint32_t at = __atomic_load_n(&arena->plans[key % PLAN_BUCKETS], __ATOMIC_ACQUIRE);

	for (int left = PLAN_CHAIN; key && left && at && at < PLAN_ROOM; left--) {
		const struct arena_plan *plan = (const void *)(arena->entries + (at & -8U));
		uint32_t count = plan->count;

		at = plan->next;
		if (plan->key != key)
			continue;
		if (count > MAX_NUMBERS || plan->sum != sum_of(key, plan->numbers, count))
			break;
		return (struct plan){ plan->numbers, count, plan->kind };
	}
	return (struct plan){ 0 };
}

void plan_begin(uint64_t key)
{
	draft_key = key;
	drafted = 0;
}

void plan_add(uint32_t number)
{
	if (drafted == MAX_NUMBERS)
		draft_key = 0;
	if (draft_key)
		draft[drafted++] = number;
}

static void share(enum plan_kind kind)
{
	size_t bytes = plan_bytes(drafted);
	uint32_t *bucket = &arena->plans[draft_key % PLAN_BUCKETS];

	if (arena->entry_bytes + bytes > PLAN_ROOM)
		return;
	uint32_t at = __atomic_fetch_add(&arena->entry_bytes, bytes, __ATOMIC_RELAXED);

	if (at + bytes > PLAN_ROOM)
		return;
	struct arena_plan *plan = (void *)(arena->entries + at);

	*plan = (struct arena_plan){ .key = draft_key,
				     .kind = kind,
				     .count = drafted,
				     .sum = sum_of(draft_key, draft, drafted) };
	memcpy(plan->numbers, draft, drafted * sizeof(*draft));
	while (!__atomic_compare_exchange_n(bucket, &plan->next, at, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		;
}

void plan_publish(enum plan_kind kind)
{
	if (draft_key)
		share(kind);
	if (drafted > ARCH_MAX_PAGE)
		wipe(draft, drafted * sizeof(*draft));
	plan_begin(0);
}

_Static_assert(PLAN_ROOM + sizeof(struct arena_plan) + sizeof(draft) <= ARENA_ENTRY_BYTES, "");
