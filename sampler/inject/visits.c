#include "sampler/inject/visits.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>

#include "lib/base/clock.h"
#include "sampler/arena/sharing.h"
#include "sampler/inject/cpu.h"
#include "sampler/inject/filters.h"
#include "sampler/inject/refusal.h"
#include "sampler/inject/safety.h"
#include "sampler/launch/running.h"
#include "sampler/threads/queue.h"

#define VISIT_PATIENCE_S 3
#define WAITS_ONLY_NS (30 * NS_PER_MS) /* a thread that runs may be entering any system call */
#define RETRY_US 500
#define LOOK_NS (200 * NS_PER_US)   /* between looks at the mailbox */
#define REOPEN_NS (500 * NS_PER_MS) /* the process may have loaded code, or executed a program */
#define SIGNAL_BIT(number) (1ULL << ((number)-1))

/* A fault with its signal blocked would end the process. */
#define VISIT_MASK                                                                              \
	(~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
	   SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS)))

/* Beside -errno. */
enum progress {
	PROGRESS_NONE,
	PROGRESS_SENT, /* a thread is on a visit */
	PROGRESS_SOME,
	PROGRESS_DONE,
};

struct joining {
	const struct sharing *sharing;
	struct subject subject;
	struct visit visit;
	struct visits_outcome *outcome;
	struct error *err;
	int64_t patience_ns, began_ns;
	pid_t borrowed;            /* the thread that was stopped last */
	int64_t held_ns, queue_ns; /* for how long; and its total in the run queue before */
	VEC(struct tracee) unfit;  /* waits that were found unsafe, and are not disturbed again */
	unsigned dangers[DANGERS];
};

static int64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static void note_hold(struct joining *j, int64_t held_ns)
{
	if (held_ns > j->outcome->longest.held_ns)
		j->outcome->longest = (struct stop){
			held_ns, MIN(MAX(queue_total_ns(j->borrowed) - j->queue_ns, 0), held_ns)
		};
}

static int vet(struct joining *j, const struct tracee *tracee)
{
	const char *hindrance = cpu_hindrance(tracee);

	if (tracee->is_held)
		return error_set(j->err, -EBUSY, "it is stopped; let it go on with: kill -CONT %d",
				 j->subject.pid);
	if (hindrance)
		return error_set(j->err, -ENOTSUP, "%s", hindrance);
	return filters_check(j->subject.pid, tracee->tid, j->err);
}

/* Nothing before the diversion matters to the process, and nothing after it is needed. */
static int send_on_visit(struct joining *j, struct tracee *tracee)
{
	struct visit *visit = &j->visit;
	uint64_t landing = j->subject.landing;

	if (!tracee_write(tracee, landing, landing_code, landing_code_end - landing_code))
		return error_set(j->err, -EPERM,
				 "the kernel lets no debugger change code; boot it without "
				 "proc_mem.force_override=never");
	visit->id = now_ns();
	visit->libc = j->subject.libc;
	visit->mask = tracee->mask;
	visit->blocked = tracee->mask | VISIT_MASK;
	visit->interruption = safety_interruption(&tracee->call);
	if (!cpu_divert(tracee, landing + (landing_start - landing_code), visit,
			offsetof(struct visit, path) + strlen(visit->path) + 1)) {
		j->dangers[DANGER_NO_ROOM]++;
		return PROGRESS_NONE;
	}
	/* The landing does this too, but a signal that came during the stop would be before it. */
	tracee_block_signals(tracee, visit->blocked);
	return PROGRESS_SENT;
}

static int use_stop(struct joining *j, struct tracee *tracee)
{
	if (tracee->signal)
		return PROGRESS_NONE;
	enum danger danger = tracee->is_held ? DANGER_NONE : safety_judge(&j->subject, tracee);

	if (danger && tracee->call.number >= 0)
		*vec_add(&j->unfit) = *tracee;
	if (!danger && !tracee->is_held && subject_is_loading(&j->subject))
		danger = DANGER_LOADER;
	j->dangers[danger]++;
	return danger ? PROGRESS_NONE : vet(j, tracee) ?: send_on_visit(j, tracee);
}

/* Where that is allowed, nothing preempts the tracer while it has a thread stopped. */
static void hurry(bool on)
{
	sched_setscheduler(0, on ? SCHED_FIFO : SCHED_OTHER,
			   &(struct sched_param){ .sched_priority = on });
}

static int try_thread(struct joining *j, struct tracee *tracee)
{
	j->borrowed = tracee->tid;
	j->queue_ns = queue_total_ns(tracee->tid);
	int64_t began_ns = now_ns();
	int rc = tracee_stop(tracee);

	if (rc == -ETIMEDOUT)
		return error_set(j->err, rc,
				 "its thread %d waits in the kernel, and does not stop; try again",
				 tracee->tid);
	if (rc == -EPERM && running_status(tracee->tid, "\nVmSize:") >= 0)
		return refusal_explain_trace(j->subject.pid, tracee->tid, j->err);
	if (rc < 0)
		return PROGRESS_NONE;
	rc = use_stop(j, tracee);
	j->held_ns = now_ns() - began_ns;
	tracee_release(tracee);
	note_hold(j, j->held_ns);
	return rc;
}

static int try_thread_quickly(struct joining *j, struct tracee *tracee)
{
	safety_prepare(&j->subject, tracee);
	hurry(true);
	int rc = try_thread(j, tracee);

	hurry(false);
	return rc;
}

static bool is_unfit(const struct joining *j, const struct tracee *tracee)
{
	vec_each(old, &j->unfit)
		if (old->tid == tracee->tid && old->sp == tracee->seen.sp)
			return true;
	return false;
}

#define RANK_RUNNING FIT_NOT
#define RANK_NEVER (FIT_NOT + 1)

/* The lower, the less a stop can disturb the thread. */
static int look_at(struct joining *j, struct tracee *tracee)
{
	int rc = peek_call(j->subject.pid, tracee->tid, &tracee->seen);

	if (rc < 0 || tracee->seen.number < 0) {
		tracee->seen.number = -1;
		return now_ns() - j->began_ns < WAITS_ONLY_NS ? RANK_NEVER : RANK_RUNNING;
	}
	enum wait_fitness fitness = safety_of_wait(&j->subject, &tracee->seen);

	j->dangers[DANGER_OTHER_WAIT] += fitness == FIT_NOT;
	return fitness == FIT_NOT || is_unfit(j, tracee) ? RANK_NEVER : (int)fitness;
}

/* From the last, since the first thread is the likeliest to be needed. */
static int try_threads(struct joining *j)
{
	tid_list threads = running_threads(j->subject.pid);
	int rc = threads.n ? PROGRESS_NONE : error_set(j->err, -ESRCH, "it has ended");

	for (int rank = 0; rank < RANK_NEVER && !rc; rank++) {
		for (size_t i = threads.n; i-- > 0 && !rc;) {
			struct tracee tracee = { .tid = threads.at[i],
						 .memory = j->subject.memory };

			if (subject_is_loading(&j->subject))
				j->dangers[DANGER_LOADER]++;
			else if (look_at(j, &tracee) == rank)
				rc = try_thread_quickly(j, &tracee);
		}
	}
	vec_free(&threads);
	return rc;
}

static int take_result(struct joining *j, const struct mailbox *mailbox)
{
	char text[sizeof(j->err->message) / 2] = "";

	switch (mailbox->result) {
	case JOIN_DONE:
		return PROGRESS_DONE;
	case JOIN_MORE:
		return PROGRESS_SOME;
	case JOIN_LEAVING:
	case LANDING_BUSY:
		j->dangers[DANGER_LOADER]++;
		return PROGRESS_NONE;
	case JOIN_TAKEN:
		return error_set(j->err, -EBUSY,
				 "another scaler-record has joined it; end that one first");
	case JOIN_LAUNCHED:
		return error_set(
			j->err, -EBUSY,
			"it was started under scaler-record, and that shim serves only one "
			"recording; restart it, or record it without --inject");
	case JOIN_NO_CLOCK:
		return error_set(
			j->err, -EPERM,
			"it has forbidden itself the cycle counter (PR_SET_TSC); record it "
			"without --inject");
	case JOIN_LOCKED:
		return error_set(
			j->err, -EPERM,
			"it locks all its memory (mlockall), and would lock 512 MB for the "
			"shim; start it under scaler-record, or record it without --inject");
	case LANDING_NOT_LOADED:
		if (pread(j->subject.memory, text, sizeof(text) - 1, (off_t)mailbox->error) < 0)
			*text = '\0';
		return error_set(j->err, -ENOENT,
				 "it cannot load the shim (%s); run this with sudo, or put %s "
				 "where it can read it by that path",
				 text, j->sharing->shim);
	default:
		return error_set(j->err, -ENOMEM,
				 "it cannot map the shared memory, for want of room or of a way to "
				 "the recorder; raise its limits, or run this with sudo");
	}
}

/* Meanwhile the shim may ask for the arena. */
static int await_visit(struct joining *j)
{
	const struct timespec look = { .tv_nsec = LOOK_NS };
	struct pollfd socket = { .fd = j->sharing->socket, .events = POLLIN };
	int64_t until_ns = now_ns() + VISIT_PATIENCE_S * NS_PER_S;
	struct mailbox mailbox = { 0 };

	/* The id is stored last, so it is read first. */
	while (subject_read(&j->subject, j->subject.libc.mailbox, &mailbox,
			    sizeof(mailbox.visit)) &&
	       mailbox.visit != j->visit.id) {
		if (now_ns() > until_ns)
			return error_set(
				j->err, -ETIMEDOUT,
				"it has not loaded the shim within %d s; once it has, it goes "
				"on unrecorded, and you can try again",
				VISIT_PATIENCE_S);
		if (ppoll(&socket, 1, &look, NULL) > 0)
			sharing_answer(j->sharing, socket.fd);
	}
	if (!subject_read(&j->subject, j->subject.libc.mailbox, &mailbox, sizeof(mailbox)))
		return PROGRESS_NONE;
	note_hold(j, j->held_ns + mailbox.took_ns);
	/* The thread gets as long again to catch up. */
	if (mailbox.result == JOIN_MORE)
		usleep(MIN(mailbox.took_ns, NS_PER_S) / NS_PER_US);
	return take_result(j, &mailbox);
}

static int give_up(const struct joining *j)
{
	enum danger usual = DANGER_NONE;

	for (enum danger danger = 0; danger < DANGERS; danger++)
		usual = j->dangers[danger] > j->dangers[usual] ? danger : usual;
	return error_set(
		j->err, -EAGAIN,
		"no thread came to a point that is safe for loading within %g s: they were "
		"mostly %s; try again, or start it under scaler-record",
		(double)j->patience_ns / NS_PER_S, safety_describe(usual));
}

static int keep_visiting(struct joining *j, pid_t pid, pid_t recorder)
{
	int64_t until_ns = now_ns() + j->patience_ns, reopen_ns = 0;
	int opened = 0;

	while (now_ns() < until_ns && getppid() == recorder) {
		if (opened == -EAGAIN || now_ns() >= reopen_ns) {
			subject_close(&j->subject);
			opened = subject_open(&j->subject, pid, j->sharing->shim, j->err);
			reopen_ns = now_ns() + REOPEN_NS;
			j->began_ns = j->began_ns ?: now_ns();
		}
		int rc = opened == -EAGAIN ? PROGRESS_NONE : opened ?: try_threads(j);

		if (rc == PROGRESS_SENT)
			rc = await_visit(j);
		if (rc < 0 || rc == PROGRESS_DONE)
			return MIN(rc, 0);
		if (rc == PROGRESS_SOME)
			until_ns = now_ns() + j->patience_ns;
		else
			usleep(RETRY_US);
	}
	return opened ?: give_up(j);
}

/* A process in a container can ask only at a socket in its own network namespace. */
static void listen_beside(pid_t pid, struct sharing *sharing)
{
	CLEANUP(freep) char *path = mem_format("/proc/%d/ns/net", pid);
	CLEANUP(fd_closep) int network = open(path, O_RDONLY | O_CLOEXEC);
	struct sharing there = *sharing;
	struct error err;

	if (setns(network, CLONE_NEWNET) == 0 && sharing_listen(&there, &err) == 0)
		*sharing = there;
}

struct visits_outcome visits_join(pid_t pid, struct sharing sharing, pid_t recorder,
				  int64_t patience_ns)
{
	struct visits_outcome outcome = { 0 };
	struct joining j = { .sharing = &sharing,
			     .patience_ns = patience_ns,
			     .subject.memory = -1,
			     .visit = { .request.wish = WISH_SHIM,
					.descriptor_path = VISIT_DESCRIPTOR_PATH,
					.entry = JOIN_ENTRY },
			     .outcome = &outcome,
			     .err = &outcome.refusal };

	j.visit.recorder_size = sharing_address(&sharing, &j.visit.recorder);
	memcpy(j.visit.request.token, sharing.token, ARENA_TOKEN_SIZE);
	snprintf(j.visit.session, sizeof(j.visit.session), "%s", strchr(sharing.session, '=') + 1);
	snprintf(j.visit.path, sizeof(j.visit.path), "%s", sharing.shim);
	listen_beside(pid, &sharing);
	tracee_init();
	outcome.code = refusal_check(pid, j.err) ?: keep_visiting(&j, pid, recorder);
	subject_close(&j.subject);
	vec_free(&j.unfit);
	return outcome;
}
