#include "sampler/perf/tracepoints.h"

#include <errno.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "sampler/perf/event_set.h"
#include "sampler/perf/keeper.h"
#include "sampler/perf/tracefs.h"

/* Tracepoints come in pairs, which are of use only together. */
#define SCHED_PAIR TRACE_SWITCH
#define SYSCALL_PAIR TRACE_SYS_ENTER
#define KINDS_OF(pair) (3U << (pair))

#define PAYLOAD_MAX 256

/* Lets through `burst` at once, and `rate` a second in the long run. */
struct limit {
	double rate, burst;
};

/* On each CPU. An event costs about a microsecond. */
static const struct limit traced = { .rate = 10000, .burst = 2000 };
/* Of each tracepoint. */
static const struct limit kept = { .rate = 100, .burst = 500 };

struct bucket {
	double spent;
	int64_t time_ns;
};

/* TRACEPOINT_SAMPLE_TYPE */
struct kept_sample {
	struct perf_event_header header;
	uint64_t id, ip;
	uint32_t pid, tid;
	uint64_t time;
	uint32_t cpu, reserved;
	uint64_t period;
	uint32_t size;
	uint8_t payload[PAYLOAD_MAX];
};

struct tracepoint {
	size_t event; /* in the set; 0 if it is not open */
	struct bucket kept;
	uint64_t since_kept;
};

struct tracepoints {
	struct event_set *set;
	void *data;
	size_t size;
	struct trace_formats *formats;
	struct tracepoint of[TRACE_KINDS];
	VEC(struct bucket) cpus; /* empty unless the scheduler's are to pause */
	bool paused, held;
	struct kept_sample sample;
};

static bool has_room(struct bucket *bucket, struct limit limit, int64_t now_ns)
{
	double earned = limit.rate * (double)(now_ns - bucket->time_ns) / NS_PER_S;

	bucket->spent = MAX(0, bucket->spent - earned);
	bucket->time_ns = now_ns;
	return bucket->spent < limit.burst;
}

static int load_formats(struct tracepoints *t, unsigned kinds, struct error *err)
{
	int rc = tracefs_read(kinds, &t->data, &t->size, err);

	if (rc == 0 && !(t->formats = trace_formats_parse(t->data, t->size)))
		return error_set(err, -EBADMSG, "libtraceevent cannot read this kernel's formats");
	return rc;
}

static int refusal(int code, enum trace_kind kind, struct error *err)
{
	if (code == -EACCES || code == -EPERM)
		return error_set(err, code,
				 "tracepoints need CAP_PERFMON; record as root, with sudo, or in a "
				 "container run with --cap-add PERFMON");
	return error_set(err, code, "cannot open %s:%s (%s)", trace_system(kind), trace_name(kind),
			 strerror(-code));
}

static struct perf_event_attr attr_of(const struct tracepoints *t, enum trace_kind kind)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.config = trace_formats_id(t->formats, kind),
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_RAW };

	if (kind == TRACE_SYS_ENTER) { /* any register, to learn whether the task is a 32-bit one */
		attr.sample_type |= PERF_SAMPLE_REGS_USER;
		attr.sample_regs_user = 1;
	}
	return attr;
}

static int open_pair(struct tracepoints *t, enum trace_kind pair, pid_t pid, struct error *err)
{
	size_t first = t->set->events.n;

	for (enum trace_kind kind = pair; kind <= pair + 1; kind++) {
		struct perf_event_attr attr = attr_of(t, kind);
		char *name = mem_format("%s:%s", trace_system(kind), trace_name(kind));
		int rc = event_set_add_tracepoint(t->set, name, &attr, pid);

		if (rc < 0) {
			event_set_truncate(t->set, first);
			return refusal(rc, kind, err);
		}
	}
	t->of[pair].event = first;
	t->of[pair + 1].event = first + 1;
	return 0;
}

static void note_missing(struct event_set *set, const char *what, const struct error *err)
{
	event_set_note(set, NOTE_WARNING, mem_format("no %s: %s", what, err->message));
}

static void tracepoints_closep(struct tracepoints **t)
{
	tracepoints_close(*t);
}

struct tracepoints *tracepoints_open(struct event_set *set, pid_t pid, enum sched_mode sched,
				     bool syscalls)
{
	CLEANUP(tracepoints_closep) struct tracepoints *t = NEW(struct tracepoints);
	unsigned kinds = sched == SCHED_NEVER ? 0 : KINDS_OF(SCHED_PAIR);
	struct error err;

	t->set = set;
	if (syscalls && load_formats(t, kinds | KINDS_OF(SYSCALL_PAIR), &err) < 0) {
		note_missing(set, "system calls", &err);
		free(TAKE(t->data));
	} else if (syscalls && open_pair(t, SYSCALL_PAIR, pid, &err) < 0) {
		note_missing(set, "system calls", &err);
	}
	if (kinds &&
	    ((!t->formats && load_formats(t, kinds, &err) < 0) ||
	     open_pair(t, SCHED_PAIR, -1, &err) < 0) &&
	    sched == SCHED_ALWAYS)
		note_missing(set, "wakers or run-queue delay", &err);
	if (sched == SCHED_AUTO && t->of[SCHED_PAIR].event)
		vec_each(cpu, &set->cpus.all)
			while (t->cpus.n <= (size_t)*cpu)
				vec_add(&t->cpus);
	return tracepoints_run_flags(t) ? TAKE(t) : NULL;
}

static const struct counter *counter_of(const struct tracepoints *t, enum trace_kind kind)
{
	return &t->set->events.at[t->of[kind].event].counter;
}

void tracepoints_close(struct tracepoints *t)
{
	if (!t)
		return;
	for (int kind = 0; kind < TRACE_KINDS; kind++) {
		if (t->of[kind].event) {
			counter_enable(counter_of(t, kind), false);
			keeper_hold(kind, counter_of(t, kind)->fds[0]);
		}
	}
	trace_formats_free(t->formats);
	vec_free(&t->cpus);
	free(t->data);
	free(t);
}

int tracepoints_probe(bool syscalls, struct error *err)
{
	CLEANUP(tracepoints_closep) struct tracepoints *t = NEW(struct tracepoints);
	enum trace_kind kind = syscalls ? TRACE_SYS_ENTER : TRACE_WAKING;
	int rc = load_formats(t, KINDS_OF(syscalls ? SYSCALL_PAIR : SCHED_PAIR), err);

	if (rc < 0)
		return rc;

	struct perf_event_attr attr = attr_of(t, kind);

	attr.disabled = 1;

	CLEANUP(fd_closep) int fd = counter_open_one(&attr, 0, -1, -1);

	return fd < 0 ? refusal(fd, kind, err) : 0;
}

unsigned tracepoints_run_flags(const struct tracepoints *t)
{
	if (!t)
		return 0;
	return (t->of[SCHED_PAIR].event ? RUN_WAKERS : 0) |
	       (t->of[SYSCALL_PAIR].event ? RUN_SYSCALLS : 0);
}

const void *tracepoints_data(const struct tracepoints *t, size_t *size)
{
	*size = t ? t->size : 0;
	return t ? t->data : NULL;
}

bool tracepoints_decode(struct tracepoints *t, const struct perf_item *item,
			struct trace_event *event)
{
	if (!trace_decode(t->formats, item->sample.payload, item->sample.payload_size, event))
		return false;
	if (event->kind < SYSCALL_PAIR && item->cpu < t->cpus.n)
		t->cpus.at[item->cpu].spent++;
	return true;
}

const void *tracepoints_keep(struct tracepoints *t, const struct perf_item *item,
			     enum trace_kind kind)
{
	struct tracepoint *tracepoint = &t->of[kind];
	uint32_t size = item->sample.payload_size;

	tracepoint->since_kept++;
	if (size > PAYLOAD_MAX || !has_room(&tracepoint->kept, kept, (int64_t)item->time))
		return NULL;
	/* It has no address, which would give away where the kernel lies. */
	t->sample = (struct kept_sample){
		.header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
			    offsetof(struct kept_sample, payload) + size },
		.id = counter_of(t, kind)->ids[0],
		.pid = item->pid,
		.tid = item->tid,
		.time = item->time,
		.cpu = item->cpu,
		.period = tracepoint->since_kept,
		.size = size,
	};
	memcpy(t->sample.payload, item->sample.payload, size);
	tracepoint->kept.spent++;
	tracepoint->since_kept = 0;
	return &t->sample;
}

void tracepoints_govern(struct tracepoints *t, int64_t now_ns)
{
	bool pause = t->held;

	vec_each(cpu, &t->cpus)
		pause |= !has_room(cpu, traced, now_ns);
	if (pause == t->paused)
		return;
	t->paused = pause;
	counter_enable(counter_of(t, TRACE_SWITCH), !pause);
	counter_enable(counter_of(t, TRACE_WAKING), !pause);
}

void tracepoints_hold(struct tracepoints *t, bool held)
{
	if (t && t->of[SCHED_PAIR].event)
		t->held = held;
}
