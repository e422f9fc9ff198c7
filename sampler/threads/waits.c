#include "sampler/threads/waits.h"

#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/recording/stream.h"

#define UNJOINED_NS (60 * NS_PER_S) /* how long a thread's end is kept for its join */
#define HOLDS_SEARCHED 256          /* releases in one wait; it keeps a busy lock linear */
#define BUDGETS_MAX 8
#define SUMS_MAX 256 /* in an epoch; further ones do not tell objects apart */

/* The waits of an epoch that are not written singly. */
struct sums {
	struct index *index;
	VEC(struct record_wait *) list;
	struct record_wait *recent[SUMS_MAX]; /* by site and object: a server has few of either */
};

/* Admits the longest of an epoch's durations. There may be too many to sort. */
struct sieve {
	int64_t least_ns;
	size_t ties; /* how many more of just that length */
};

/* `first` is the duration of the first item. */
static struct sieve make_sieve(const int64_t *first, size_t count, size_t item_size, size_t budget)
{
	if (count <= budget || !budget)
		return (struct sieve){ .least_ns = count <= budget ? INT64_MIN : INT64_MAX };

	CLEANUP(freep) int64_t *values = mem_resize(NULL, count, sizeof(*values));

	for (size_t i = 0; i < count; i++)
		values[i] = first[i * item_size / sizeof(*first)];

	/* Each round keeps only the side of the pivot on which the last to be admitted lies. */
	while (count > 1) {
		int64_t pivot = values[(size_t)lrand48() % count];
		size_t above = 0, equal = 0, kept = 0;

		for (size_t i = 0; i < count; i++) {
			above += values[i] > pivot;
			equal += values[i] == pivot;
		}
		if (above < budget && budget <= above + equal)
			return (struct sieve){ pivot, budget - above };
		for (size_t i = 0; i < count; i++) {
			values[kept] = values[i];
			kept += above >= budget ? values[i] > pivot : values[i] < pivot;
		}
		budget -= above >= budget ? 0 : above + equal;
		count = kept;
	}
	return (struct sieve){ values[0], 1 };
}

static bool admits(struct sieve *sieve, int64_t duration_ns)
{
	if (duration_ns != sieve->least_ns || !sieve->ties)
		return duration_ns > sieve->least_ns;
	sieve->ties--;
	return true;
}

/* Distinct threads, up to `most`. */
struct few_threads {
	int64_t ids[BUDGETS_MAX];
	size_t count, most;
};

static void note_thread(struct few_threads *few, int64_t thread)
{
	for (size_t i = 0; i < few->count; i++)
		if (few->ids[i] == thread)
			return;
	if (few->count < few->most)
		few->ids[few->count++] = thread;
}

static size_t budget_of_epoch(const struct waits *waits)
{
	struct few_threads few = { .most = MIN(waits->cpus, BUDGETS_MAX) };

	for (size_t i = 0; i < waits->off_cpu.n && few.count < few.most; i++)
		note_thread(&few, waits->off_cpu.at[i].thread);
	for (size_t i = 0; i < waits->waits.n && few.count < few.most; i++)
		note_thread(&few, waits->waits.at[i].record.thread);
	return waits->budget * few.count;
}

static bool is_unended(const struct waits *waits, const struct record_wait *wait)
{
	return waits->run_end_ns && wait->start_ns + wait->duration_ns >= waits->run_end_ns;
}

static int wake_order(const void *left, const void *right)
{
	const struct wake *a = left, *b = right;

	if (a->object != b->object)
		return COMPARE(a->object, b->object);
	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->time_ns, b->time_ns);
}

static int wait_order(const void *left, const void *right)
{
	const struct record_wait *a = &((const struct wait *)left)->record;
	const struct record_wait *b = &((const struct wait *)right)->record;

	return COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns);
}

/* Where a time off the CPU lies against a call. The two clocks may differ a little at its ends. */
static int place_in_call(const void *key, const void *member)
{
	const struct record_wait *off = key, *call = &((const struct wait *)member)->record;
	int64_t offset_ns = off->start_ns + off->duration_ns / 2 - call->start_ns;

	return COMPARE(off->thread, call->thread)
		       ?: offset_ns < 0 ? -1
					: offset_ns > call->duration_ns;
}

static bool same_object(const struct wake *a, const struct wake *b)
{
	return a->object == b->object && a->pid == b->pid;
}

/* The last release of an object by another thread while the call lasted, or NULL. */
static struct wake *find_waker(const struct waits *waits, const struct record_wait *record,
			       int64_t pid, int64_t object)
{
	struct wake end = { .pid = pid,
			    .object = object,
			    .time_ns = record->start_ns + record->duration_ns };
	size_t low = 0, high = waits->wakes.n;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (wake_order(&waits->wakes.at[middle], &end) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- > 0) {
		struct wake *wake = &waits->wakes.at[low];

		if (!same_object(wake, &end) ||
		    (wake->time_ns < record->start_ns && !wake->unjoined))
			break;
		if (wake->thread != record->thread)
			return wake;
	}
	return NULL;
}

/* The last to release a lock may only have slipped in after the one that kept it long. */
static void find_holder(const struct waits *waits, struct wait *wait, const struct wake *last)
{
	struct record_wait *record = &wait->record;

	for (const struct wake *wake = last; last - wake < HOLDS_SEARCHED; wake--) {
		bool first = wake == waits->wakes.at || !same_object(wake - 1, last) ||
			     wake[-1].time_ns < record->start_ns;
		int64_t hold_ns = wake->time_ns - (first ? record->start_ns : wake[-1].time_ns);

		if (wake->time_ns < waits->forgotten_ns)
			return;
		if (hold_ns > record->hold_ns && wake->thread != record->thread) {
			record->hold_ns = hold_ns;
			record->holder_site = wake->site;
		}
		if (first)
			return;
	}
}

static void match(const struct waits *waits, struct wait *wait)
{
	const struct record_wait *record = &wait->record;
	struct wake *wake = wait->signalled_as
				    ? find_waker(waits, record, WAKE_BY_SIGNAL, wait->signalled_as)
				    : find_waker(waits, record, wait->pid, record->object)
					      ?: find_waker(waits, record, WAKE_IN_ANY_PROCESS, record->object);

	if (!wake)
		return;
	wait->record.waker_thread = wake->thread;
	wait->record.waker_site = wake->site;
	wait->record.wake_ns = wake->time_ns;
	if (!wake->unjoined && !wait->signalled_as)
		find_holder(waits, wait, wake);
	wake->unjoined = false;
}

static struct record_wait *find_sum(struct sums *sums, const struct record_wait *wait)
{
	struct record_wait key = { .thread = wait->thread,
				   .site = wait->site,
				   .object = wait->object,
				   .waker_thread = wait->waker_thread,
				   .waker_site = wait->waker_site,
				   .holder_site = wait->holder_site,
				   .uncalled = wait->uncalled,
				   .name = wait->name,
				   .stack = wait->stack };

	if (sums->list.n >= SUMS_MAX && !index_find(sums->index, &key, sizeof(key)))
		key.object = key.waker_thread = 0;

	void **slot = index_slot(&sums->index, &key, sizeof(key));

	if (!*slot) {
		*slot = *vec_add(&sums->list) = NEW(struct record_wait);
		*(struct record_wait *)*slot = key;
	}
	return *slot;
}

static bool belongs_to(const struct record_wait *wait, const struct record_wait *sum)
{
	return sum && sum->thread == wait->thread && sum->site == wait->site &&
	       sum->object == wait->object && sum->waker_thread == wait->waker_thread &&
	       sum->waker_site == wait->waker_site && sum->holder_site == wait->holder_site &&
	       sum->uncalled == wait->uncalled && sum->name == wait->name &&
	       sum->stack == wait->stack;
}

static void add_to_sums(struct sums *sums, const struct record_wait *wait)
{
	struct record_wait **recent =
		&sums->recent[((uint64_t)wait->site * 67 + (uint64_t)(wait->object ^ wait->name)) %
			      SUMS_MAX];

	if (!belongs_to(wait, *recent))
		*recent = find_sum(sums, wait);

	struct record_wait *sum = *recent;

	sum->count++;
	sum->duration_ns += wait->duration_ns;
	if (wait->hold_ns > sum->hold_ns)
		sum->hold_ns = wait->hold_ns;
}

static void sift_calls(struct waits *waits, size_t budget, struct sums *sums)
{
	size_t kept = 0;

	vec_sort(&waits->wakes, wake_order);
	if (!waits->waits.n)
		return;

	struct sieve sieve = make_sieve(&waits->waits.at->record.duration_ns, waits->waits.n,
					sizeof(*waits->waits.at), budget);

	vec_each(wait, &waits->waits) {
		match(waits, wait);
		if (admits(&sieve, wait->record.duration_ns) || is_unended(waits, &wait->record))
			waits->waits.at[kept++] = *wait;
		else
			add_to_sums(sums, &wait->record);
	}
	waits->waits.n = kept;
	vec_sort(&waits->waits, wait_order);
}

/* Makes one record of a call and of its time blocked. False if that is not the call's first. */
static bool join(struct wait *wait, const struct record_wait *off)
{
	struct record_wait *call = wait ? &wait->record : NULL;

	if (!call || call->site != off->site || call->off_ns || off->kind == WAIT_PREEMPTED)
		return false;
	call->off_offset_ns = off->start_ns - call->start_ns;
	call->off_ns = off->duration_ns;
	call->kind = off->kind;
	call->name = off->name ?: call->name;
	call->stack = call->stack ?: off->stack;
	call->uninterruptible = off->uninterruptible;
	/* A signal need not have ended the wait, so the scheduler's word prevails over one. */
	if (call->waker_thread &&
	    !(wait->signalled_as && (off->waker_site || off->waker_source > WAKE_THREAD)))
		return true;
	call->waker_source = off->waker_source;
	call->waker_thread = off->waker_thread;
	call->waker_site = off->waker_site;
	call->outsider = off->outsider;
	call->wake_ns = off->wake_ns;
	return true;
}

/* Adds those that are kept to the calls: each to the call that it lay in, or else on its own. */
static void sift_off_cpu(struct waits *waits, size_t budget, struct sums *sums)
{
	size_t calls = waits->waits.n;

	if (!waits->off_cpu.n)
		return;

	struct sieve sieve = make_sieve(&waits->off_cpu.at->duration_ns, waits->off_cpu.n,
					sizeof(*waits->off_cpu.at), budget);

	vec_each(off, &waits->off_cpu) {
		if (admits(&sieve, off->duration_ns) || is_unended(waits, off)) {
			struct wait *call = calls ? bsearch(off, waits->waits.at, calls,
							    sizeof(*call), place_in_call)
						  : NULL;

			if (!join(call, off))
				vec_add(&waits->waits)->record = *off;
		} else if (off->kind != WAIT_PREEMPTED) {
			off->object = 0;
			add_to_sums(sums, off);
		}
	}
	waits->off_cpu.n = 0;
}

/* The last wake before those that are kept stays too, since the next hold began there. */
static void forget_wakes(struct waits *waits, int64_t keep_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < waits->wakes.n; i++) {
		const struct wake *wake = &waits->wakes.at[i];
		bool followed = i + 1 < waits->wakes.n && same_object(wake + 1, wake);

		if (followed ? wake[1].time_ns >= keep_ns
			     : wake->time_ns >= keep_ns - (wake->unjoined ? UNJOINED_NS : 0))
			waits->wakes.at[kept++] = *wake;
	}
	waits->wakes.n = kept;
	waits->forgotten_ns = keep_ns;
}

void waits_write(struct waits *waits, int64_t keep_ns, struct stream *stream)
{
	struct sums sums = { 0 };

	ready_sift(waits);

	size_t budget = budget_of_epoch(waits);

	sift_calls(waits, budget, &sums);
	sift_off_cpu(waits, budget, &sums);
	vec_each(wait, &waits->waits)
		stream_put(stream, &(struct record){ .kind = RECORD_WAIT, .wait = wait->record });
	waits->waits.n = 0;
	for (size_t i = 0; i < sums.list.n; i++)
		stream_put(stream,
			   &(struct record){ .kind = RECORD_WAIT_SUM, .wait = *sums.list.at[i] });
	index_free(&sums.index, free);
	vec_free(&sums.list);
	forget_wakes(waits, keep_ns);
}

void waits_free(struct waits *waits)
{
	vec_free(&waits->waits);
	vec_free(&waits->wakes);
	vec_free(&waits->ready);
	vec_free(&waits->off_cpu);
}
