#include "tests/unit/deeds.h"

#define DEEDS_MAX 64

static const struct {
	enum made_object caller, callee;
	const char *symbol;
	enum wait_kind kind;
} sites[SITES] = {
	[ALPHA] = { MADE_MAIN, MADE_LIBA, "alpha" },
	[BETA] = { MADE_MAIN, MADE_LIBB, "beta" },
	[LOCK] = { MADE_LIBA, MADE_LIBC, "pthread_mutex_lock", WAIT_LOCK },
	[UNLOCK_A] = { MADE_LIBA, MADE_LIBC, "pthread_mutex_unlock" },
	[UNLOCK_B] = { MADE_LIBB, MADE_LIBC, "pthread_mutex_unlock" },
	[AWAIT] = { MADE_MAIN, MADE_LIBC, "pthread_cond_wait", WAIT_CONDITION },
	[IDLE] = { MADE_MAIN, MADE_LIBC, "sem_wait", WAIT_CONDITION },
	[SIGNAL] = { MADE_MAIN, MADE_LIBC, "pthread_cond_signal" },
	[BARRIER] = { MADE_MAIN, MADE_LIBC, "pthread_barrier_wait", WAIT_BARRIER },
	[JOIN] = { MADE_MAIN, MADE_LIBC, "pthread_join", WAIT_JOIN },
	[SLEEP] = { MADE_MAIN, MADE_LIBC, "usleep", WAIT_SLEEP },
	[READ] = { MADE_LIBA, MADE_LIBC, "read", WAIT_IO },
	[WRITE] = { MADE_LIBB, MADE_LIBC, "write", WAIT_IO },
	[MALLOC] = { MADE_MAIN, MADE_LIBC, "malloc" },
	[GOMP] = { MADE_MAIN, MADE_LIBC, "GOMP_barrier" },
};

struct study study;
struct selection selection;

void begin(bool perf)
{
	made_run(perf);
	for (int id = ALPHA; id < SITES; id++)
		MADE(SITE, site, .id = id, .caller = sites[id].caller, .callee = sites[id].callee,
		     .return_offset = 0x1005, .wait_kind = sites[id].kind,
		     .symbol = sites[id].symbol);
}

static void put_thread(int id, int from, int to)
{
	MADE(THREAD, thread, id, MADE_PID, MADE_PID + id - 1, made_time(from * MS), id > 1, "t");
	MADE(THREAD_END, thread_end, id, made_time(to * MS));
}

static bool is_work(const struct deed *deed)
{
	return deed->site == ALPHA || deed->site == BETA;
}

static void put_deed(const struct deed *deed, bool perf)
{
	int64_t start_ns = made_time(deed->from * MS), ns = (deed->to - deed->from) * MS;

	made_calls(deed->thread, deed->site, 1, ns);
	if (sites[deed->site].kind)
		MADE(WAIT, wait, deed->thread, deed->site, start_ns, ns, OBJECT, deed->waker,
		     deed->waker_site, deed->waker ? start_ns + ns : 0);
	if (perf && !is_work(deed) && ns) {
		MADE(OFF_CPU, off_cpu, deed->thread, deed->site, .blocked_ns = ns, .blocks = 1);
		MADE(STRETCH, stretch, .thread = deed->thread, .site = deed->site,
		     .start_ns = start_ns, .duration_ns = ns);
	}
}

/* Each thread lives from its first deed to its last. The list ends with an empty one. */
int put_deeds(const struct deed *deeds, bool perf)
{
	int from[DEEDS_MAX] = { 0 }, to[DEEDS_MAX] = { 0 }, end = 0;

	for (const struct deed *deed = deeds; deed->thread; deed++) {
		from[deed->thread] = to[deed->thread] ? from[deed->thread] : deed->from;
		to[deed->thread] = deed->to;
		end = deed->to > end ? deed->to : end;
	}
	for (int id = 1; to[id]; id++)
		put_thread(id, from[id], to[id]);
	for (const struct deed *deed = deeds; deed->thread; deed++)
		made_mark(deed->thread, deed->site, deed->from * MS);
	for (int ms = 0; perf && ms < end; ms++)
		for (const struct deed *deed = deeds; deed->thread; deed++)
			if (is_work(deed) && deed->from <= ms && ms < deed->to)
				made_samples(deed->thread, sites[deed->site].callee, ms * MS,
					     (ms + 1) * MS);
	made_epoch(end * MS);
	for (const struct deed *deed = deeds; deed->thread; deed++)
		put_deed(deed, perf);
	return end;
}

void analyse(void)
{
	study_init(&study, made_load(&(struct load_options){ .selection = selection }));
}

void play(const struct deed *deeds, bool perf)
{
	begin(perf);
	made_run_end(put_deeds(deeds, perf) * MS, 0);
	analyse();
}

const struct wait_group *group_of(const char *symbol)
{
	profile_each(group, &study.waits->groups)
		if (group->site->edge && !strcmp(group->site->edge->symbol, symbol))
			return group;
	ck_abort_msg("no wait in %s", symbol);
	return NULL;
}

double predict(const char *symbol, double share)
{
	CLEANUP(what_if_freep) struct what_if *what_if = what_if_new(study.history);

	return what_if_predict(what_if, &(struct speedup){ "*", symbol, share }, 1).wall_ns;
}

struct doubts doubts(void)
{
	CLEANUP(what_if_freep) struct what_if *what_if = what_if_new(study.history);

	return what_if_doubts(what_if);
}

void assert_first_finding(enum cause cause, const char *function, double ms)
{
	CLEANUP(findings_free) finding_list findings = { 0 };

	scaling_find(&study, &findings);
	ck_assert(findings.n);
	ck_assert_str_eq(cause_name(findings.at[0].cause), cause_name(cause));
	ck_assert_str_eq(findings.at[0].function, function);
	assert_ms(findings.at[0].wall_ns, ms);
}
