/* Adds waits to the timeline, and settles what each is for. */
#include "lib/base/util.h"
#include "lib/profile/load/loader.h"
#include "lib/profile/wait_kinds.h"

/* How often /proc showed each kind for the waits at one site. */
struct looks {
	float of[WAIT_KINDS];
};

/* A lock's address may equal a descriptor that has a name. */
static enum wait_kind kind_seen(int64_t kind, const char *name, const struct site *site)
{
	if (kind != WAIT_PREEMPTED && name && !site_waits_for_a_thread(site))
		return wait_kind_of_descriptor(name);
	return (uint64_t)kind < WAIT_KINDS ? (enum wait_kind)kind : WAIT_NONE;
}

void waits_add(const struct row *row, const struct record_wait *record)
{
	struct loader *loader = row->loader;
	const struct record_waker waker = { record->waker_thread ? WAKE_THREAD
								 : record->waker_source,
					    record->waker_thread, record->waker_site,
					    record->outsider };
	struct wait wait = {
		.thread = row->thread,
		.site = row->site,
		.called = !record->uncalled,
		.uninterruptible = record->uninterruptible,
		.count = fmax(0, (double)record->count),
		.start_ns = record->start_ns,
		.duration_ns = record->duration_ns,
		.off_start_ns = add_saturating(record->start_ns, record->off_offset_ns),
		.off_ns = record->uncalled ? record->duration_ns : record->off_ns,
		.object = record->object,
		.name = loader_label(loader, record->name),
		.waker = rows_waker(loader, &waker),
		.wake_ns = record->wake_ns,
		.hold_ns = record->hold_ns,
		.holder_site = loader_site(loader, record->holder_site),
	};
	double share =
		wait_in_range(loader->run, loader->epoch_start_ns, loader->epoch_end_ns, &wait);

	if (share == 0 || wait.duration_ns < 0 || wait.off_ns < 0)
		return;
	if (share < 1) {
		wait.count *= share;
		wait.duration_ns = (int64_t)(share * (double)wait.duration_ns);
	}
	/* A waker that is not loaded may still have been seen to release it. */
	wait.waker.site = wait.waker.site ?: loader_site(loader, record->waker_site);
	wait.kind = kind_seen(record->kind, wait.name, wait.site);
	wait.stack =
		stacks_find(loader, record->stack,
			    &(struct moment){ row->thread->pid,
					      wait.start_ns ?: loader->epoch_end_ns, row->site });
	*vec_add(&row->interval->waits) = wait;
}

void waits_add_held(const struct row *row, const struct record_held *record)
{
	struct loader *loader = row->loader;
	const struct task *holder = loader_task(loader, record->holder);
	const char *name = loader_label(loader, record->name);
	const struct moment moment = { row->thread->pid, loader->epoch_end_ns, row->site };

	if (timeline_share(loader->run, record->start_ns, loader->epoch_end_ns, 0) == 0)
		return;
	*vec_add(&row->interval->held) = (struct held){
		.thread = row->thread,
		.site = row->site,
		.holder = holder ? holder->thread : NULL,
		.holder_tid = record->holder_tid,
		.object = record->object,
		.start_ns = record->start_ns,
		.seen_ns = loader->epoch_end_ns,
		.stack = stacks_find(loader, record->stack, &moment),
		.kind = wait_kind_choose(wait_kind_of_site(row->site),
					 kind_seen(record->kind, name, row->site)),
		.name = name,
		.flags = record->flags,
	};
}

static enum wait_kind usual_kind(const struct site *site, const struct looks *looks)
{
	enum wait_kind named = wait_kind_of_site(site), seen = WAIT_NONE;
	bool vague = named == WAIT_UNKNOWN || named == WAIT_IO || named == WAIT_ALLOCATOR;

	for (enum wait_kind kind = WAIT_LOCK; vague && kind < WAIT_KINDS; kind++)
		if (kind != WAIT_PREEMPTED && looks->of[kind] > (seen ? looks->of[seen] : 0))
			seen = kind;
	return wait_kind_choose(named, seen);
}

/* Only the longer waits are looked at, and the others are taken to be like most at their site. */
void waits_settle_kinds(struct profile *profile)
{
	CLEANUP(freep) struct looks *looks = mem_zeroed(profile->sites.n, sizeof(*looks));
	CLEANUP(freep) enum wait_kind *named = mem_zeroed(profile->sites.n, sizeof(*named));

	profile_each(run, &profile->runs)
		vec_each(interval, &run->timeline->intervals)
			vec_each(wait, &interval->waits)
				looks[wait->site->index].of[wait->kind] +=
					wait->off_ns > 0 && wait->count == 0;
	profile_each(site, &profile->sites) {
		named[site->index] = wait_kind_of_site(site);
		site->blocks_in = usual_kind(site, &looks[site->index]);
	}
	profile_each(run, &profile->runs)
		vec_each(interval, &run->timeline->intervals)
			vec_each(wait, &interval->waits)
				wait->kind = wait->kind ? wait_kind_choose(named[wait->site->index],
									   wait->kind)
							: wait->site->blocks_in;
}
