#include "sampler/inject/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "lib/base/util.h"
#include "lib/formats/recording/stream.h"
#include "sampler/arena/mishaps.h"
#include "sampler/arena/sharing.h"
#include "sampler/cli/options.h"
#include "sampler/inject/visits.h"
#include "sampler/output/notes.h"

#define MAX_REFUSALS_TOLD 3
#define TICKER_LOOK_US 100
#define PATIENCE_NS (3 * NS_PER_S)
#define SHORT_PATIENCE_NS (100 * NS_PER_MS) /* once one descendant has had that in vain */

/* It must not outlast a killed recorder with that one's lock on the recording. */
static void close_all_but(int one, int two, int three)
{
	int last = MAX(one, MAX(two, three));

	for (int fd = STDERR_FILENO + 1; fd < last; fd++)
		if (fd != one && fd != two && fd != three)
			close(fd);
	closefrom(last + 1);
}

/*
 * The tracer is a process and a session of its own. So whatever kills or stops the recorder, it
 * lets go of its thread properly: it alone can undo the EINTR that a stop gives some system calls.
 */
static void trace_and_exit(pid_t pid, const struct sharing *sharing, pid_t recorder,
			   int64_t patience_ns, int channel)
{
	close_all_but(channel, sharing->socket, sharing->memory);
	setsid();
	struct visits_outcome outcome = visits_join(pid, *sharing, recorder, patience_ns);

	_exit(write(channel, &outcome, sizeof(outcome)) != sizeof(outcome));
}

static struct visits_outcome join(pid_t pid, const struct sharing *sharing, int64_t patience_ns)
{
	struct visits_outcome outcome = { 0 };
	pid_t recorder = getpid();
	int ends[2] = { -1, -1 };
	pid_t tracer = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

	if (tracer == 0)
		trace_and_exit(pid, sharing, recorder, patience_ns, ends[1]);
	if (tracer < 0)
		outcome.code = error_from_errno(&outcome.refusal, "cannot start the tracer");
	fd_closep(&ends[1]);
	if (tracer > 0 &&
	    TEMP_FAILURE_RETRY(read(ends[0], &outcome, sizeof(outcome))) != sizeof(outcome))
		outcome.code = error_set(&outcome.refusal, -ECHILD, "the tracer was killed");
	fd_closep(&ends[0]);
	if (tracer > 0)
		waitpid(tracer, NULL, 0);
	return outcome;
}

static void tell_refusal(struct notes *notes, pid_t pid, const struct error *refusal, size_t count)
{
	CLEANUP(freep) char *link = mem_format("/proc/%d/exe", pid);
	CLEANUP(freep) char *program = realpath(link, NULL);
	struct record_uncounted fact = { UNCOUNTED_ALL, program ? basename(program) : "a process",
					 "", "not joined" };

	if (count > MAX_REFUSALS_TOLD) {
		notes_add(notes, NOTE_WARNING,
			  "at least one more process has samples but no calls");
		return;
	}
	stream_put(notes->stream, &(struct record){ .kind = RECORD_UNCOUNTED, .uncounted = fact });
	notes_add(notes, NOTE_WARNING, "process %d has samples but no calls: %s", pid,
		  refusal->message);
}

/* Fails only for a process that -p names. */
static int join_one(struct injection *injection, pid_t pid, const struct options *options,
		    const struct sharing *sharing, struct notes *notes, struct error *err)
{
	struct visits_outcome outcome =
		join(pid, sharing, injection->has_waited ? SHORT_PATIENCE_NS : PATIENCE_NS);

	injection->has_waited |= outcome.code == -EAGAIN;
	if (outcome.longest.held_ns > injection->longest.held_ns)
		injection->longest = outcome.longest;
	if (outcome.code == 0)
		injection->joined++;
	else if (tid_list_has(&options->pids, pid))
		return error_set(err, outcome.code, "cannot join process %d: %s", pid,
				 outcome.refusal.message);
	else if (outcome.code != -ESRCH)
		tell_refusal(notes, pid, &outcome.refusal, ++injection->refused);
	return 0;
}

int inject_all(struct injection *injection, const struct options *options, const tid_list *family,
	       const struct sharing *sharing, struct notes *notes, struct error *err)
{
	size_t hidden;
	int rc = 0;

	sharing->arena->settings.flags |= ARENA_JOINED | ARENA_HELD;
	/* Until the ticker holds this word, no shim could tell that the recorder has died. */
	while (!(__atomic_load_n(&sharing->arena->recorder, __ATOMIC_RELAXED) & FUTEX_TID_MASK))
		usleep(TICKER_LOOK_US);
	vec_each(pid, family)
		rc = rc ?: join_one(injection, *pid, options, sharing, notes, err);
	/* A child may have been forked just before its parent was joined. */
	tid_list grown = running_family(&options->pids, &hidden);

	vec_each(pid, &grown)
		if (!rc && !tid_list_has(family, *pid))
			rc = join_one(injection, *pid, options, sharing, notes, err);
	vec_free(&grown);
	return rc;
}

void inject_open(const struct injection *injection, const struct options *options, struct run *run)
{
	struct stop stop = injection->longest;
	CLEANUP(freep)
	char *why = stop.queued_ns < stop.held_ns / 2
			    ? mem_string("")
			    : mem_format(", of which %.1f ms waiting for a free CPU",
					 (double)stop.queued_ns / NS_PER_MS);
	CLEANUP(freep)
	char *text = mem_format("joined %zu process%s; the longest stop of a thread was %.1f ms%s",
				injection->joined, injection->joined == 1 ? "" : "es",
				(double)stop.held_ns / NS_PER_MS, why);

	__atomic_and_fetch(&run->arena->settings.flags, ~ARENA_HELD, __ATOMIC_RELEASE);
	mishaps_tell_ignored(run, options);
	notes_add(run->notes, NOTE_INFO, "%s", text);
	if (!options->quiet)
		fprintf(stderr, "scaler-record: %s\n", text);
}
