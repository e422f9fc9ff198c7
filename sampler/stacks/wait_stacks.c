#include "sampler/stacks/wait_stacks.h"

#include "lib/base/util.h"

static int stack_order(const void *left, const void *right)
{
	const struct found_stack *a = left, *b = right;

	return COMPARE(a->thread, b->thread)
		       ?: COMPARE(a->site, b->site) ?: COMPARE(a->start_ns, b->start_ns);
}

static bool is_same_place(const struct found_stack *a, const struct found_stack *b)
{
	return a->thread == b->thread && a->site == b->site;
}

/* How many of a sorted list are at or before the key. */
static size_t place_of(const struct found_stack *list, size_t count, const struct found_stack *key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = (low + count) / 2;

		if (stack_order(&list[middle], key) <= 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/*
 * For each call, what the short calls after it borrow: the stack of the latest that was drawn at
 * its site, or else of the first that will be, or else of any short one.
 */
static int64_t *choose_loans(const struct wait_stacks *found)
{
	const struct found_stack *calls = found->calls.at;
	int64_t *loans = mem_zeroed(found->calls.n + 1, sizeof(*loans));

	for (size_t first = 0, end; first < found->calls.n; first = end) {
		int64_t drawn = 0, any = 0;

		for (end = first; end < found->calls.n && is_same_place(&calls[first], &calls[end]);
		     end++)
			drawn = drawn ?: calls[end].is_drawn ? calls[end].lent : 0;
		for (size_t i = end; i-- > first;)
			any = calls[i].lent ?: any;
		for (size_t i = first; i < end; i++) {
			drawn = calls[i].is_drawn ? calls[i].lent : drawn;
			any = calls[i].lent ?: any;
			loans[i] = drawn ?: any;
		}
	}
	return loans;
}

/* The shim's clock and the kernel's may differ a little, so a wait goes by its middle. */
static int64_t stack_of(const struct wait_stacks *found, const int64_t *loans,
			struct found_stack wait)
{
	const struct found_stack *calls = found->calls.at, *looks = found->looks.at;
	int64_t duration_ns = wait.end_ns - wait.start_ns;
	struct found_stack middle = { wait.thread, wait.site,
				      .start_ns = wait.start_ns + duration_ns / 2 };
	struct found_stack end = { wait.thread, .start_ns = wait.end_ns };
	size_t place = place_of(calls, found->calls.n, &middle);
	bool follows_one = place && is_same_place(&calls[place - 1], &wait);

	if (follows_one && calls[place - 1].end_ns >= middle.start_ns)
		return calls[place - 1].stack;

	size_t look = place_of(looks, found->looks.n, &end);

	if (look-- && looks[look].thread == wait.thread && looks[look].start_ns >= wait.start_ns &&
	    looks[look].end_ns <= wait.end_ns)
		return looks[look].stack;
	if (duration_ns >= found->period_ns)
		return 0;
	if (follows_one)
		return loans[place - 1];
	return place < found->calls.n && is_same_place(&calls[place], &wait) ? loans[place] : 0;
}

static size_t keep_recent(struct found_stack *list, size_t count, int64_t keep_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (list[i].end_ns >= keep_ns)
			list[kept++] = list[i];
	return kept;
}

#define PLACE_OF(record)                                                             \
	((struct found_stack){ (record)->thread, (record)->site, (record)->start_ns, \
			       .end_ns = (record)->start_ns + (record)->duration_ns })

void wait_stacks_assign(struct wait_stacks *found, struct waits *waits, int64_t keep_ns)
{
	if (!found->calls.n && !found->looks.n)
		return;
	vec_sort(&found->calls, stack_order);
	vec_sort(&found->looks, stack_order);

	CLEANUP(freep) int64_t *loans = choose_loans(found);

	vec_each(wait, &waits->waits)
		wait->record.stack =
			stack_of(found, loans, PLACE_OF(&wait->record)) ?: wait->record.stack;
	vec_each(off, &waits->off_cpu)
		if (off->kind != WAIT_PREEMPTED)
			off->stack = stack_of(found, loans, PLACE_OF(off)) ?: off->stack;
	found->calls.n = keep_recent(found->calls.at, found->calls.n, keep_ns);
	found->looks.n = keep_recent(found->looks.at, found->looks.n, keep_ns);
}

void wait_stacks_free(struct wait_stacks *found)
{
	vec_free(&found->calls);
	vec_free(&found->looks);
}
