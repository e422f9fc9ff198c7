#include "sampler/perf/thinning.h"

#include "lib/base/table.h"

/*
 * A thread keeps all of its first 4,000 samples, which give any share of its time to within 1.5% of
 * the whole. Then it keeps one in two, and from four times as many one in four: a tenth of a second
 * still has 25.
 */
#define HALVED_FROM 4096
#define QUARTERED_FROM 16384

struct thinned_thread {
	uint32_t tid;
	uint64_t samples, owed;
	UT_hash_handle hh;
};

static struct thinned_thread *find(const struct thinning *thinning, uint32_t tid)
{
	struct thinned_thread *thread;

	HASH_FIND(hh, thinning->threads, &tid, sizeof(tid), thread);
	return thread;
}

bool thinning_keep(struct thinning *thinning, struct perf_item *item)
{
	struct thinned_thread *thread = find(thinning, item->tid);

	if (!thread) {
		thread = NEW(struct thinned_thread);
		thread->tid = item->tid;
		HASH_ADD(hh, thinning->threads, tid, sizeof(thread->tid), thread);
	}

	uint64_t count = ++thread->samples;

	thread->owed += item->sample.period;
	if (count % (count > QUARTERED_FROM ? 4 : count > HALVED_FROM ? 2 : 1)) {
		thinning->left_out++;
		return false;
	}
	item->sample.period = thread->owed;
	thread->owed = 0;
	return true;
}

void thinning_forget(struct thinning *thinning, uint32_t tid)
{
	struct thinned_thread *thread = find(thinning, tid);

	if (thread) {
		HASH_DEL(thinning->threads, thread);
		free(thread);
	}
}

void thinning_free(struct thinning *thinning)
{
	TABLE_FREE(thinning->threads, free);
}
