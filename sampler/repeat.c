#include "sampler/repeat.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "sampler/input.h"
#include "sampler/launch/leave.h"
#include "sampler/output/folder.h"
#include "sampler/record.h"

#define BAR_WIDTH 20

/* One command and its recording. */
struct side {
	struct options options;
	struct session session;
	unsigned failed, first_failed; /* how many recorded runs did not exit with 0, and which */
	int first_failure;             /* its status */
	bool crashed;                  /* a signal ended its latest run, recorded or not */
	bool kept_earlier;             /* a recording was there, and stays if no run began */
};

struct plan {
	struct side sides[2]; /* the baseline, if there is one, is the first */
	size_t n_sides;
	unsigned warm_ups, repeats;
	unsigned done, total; /* runs of either kind and command */
	int64_t start_ns;
	struct input *input; /* NULL for a single run */
	int status;          /* of the first recorded run that failed */
	bool stopped, hopeless;
};

static bool input_is_waiting(void)
{
	int bytes;

	return ioctl(STDIN_FILENO, FIONREAD, &bytes) == 0 && bytes > 0;
}

static bool shows_progress(const struct plan *plan)
{
	const char *term = getenv("TERM");

	return plan->total > 1 && !plan->sides->options.quiet && isatty(STDERR_FILENO) &&
	       !(term && !strcmp(term, "dumb"));
}

/* Where the command writes to the terminal too, each state of the bar keeps its line. */
static void show_progress(const struct plan *plan, bool warming)
{
	unsigned round = plan->done / (unsigned)plan->n_sides;
	double elapsed = (double)(clock_ns(CLOCK_MONOTONIC) - plan->start_ns) / NS_PER_S;
	char bar[BAR_WIDTH + 1] = "";

	if (!shows_progress(plan))
		return;
	memset(bar, '#', (size_t)BAR_WIDTH * plan->done / plan->total);
	fprintf(stderr, "\r\033[K[%-*s] %s %u of %u", BAR_WIDTH, bar, warming ? "warm-up" : "run",
		1 + round - (warming ? 0 : plan->warm_ups),
		warming ? plan->warm_ups : plan->repeats);
	if (plan->done)
		fprintf(stderr, ", %.0f s left", elapsed / plan->done * (plan->total - plan->done));
	fputc(isatty(STDOUT_FILENO) ? '\n' : '\r', stderr);
}

static int run_unrecorded(char *const command[], unsigned flags, struct launch_result *result,
			  struct error *err)
{
	struct launch *launch = NULL;
	int rc = launch_prepare(command, flags, &launch, err);

	if (rc == 0)
		rc = launch_release(launch, environ, err);
	while (rc == 0 && !launch_wait(launch, NS_PER_S))
		continue;
	if (rc == 0)
		*result = *launch_result(launch);
	launch_free(launch);
	return rc < 0 ? launch_failure_status(rc) : 0;
}

/* One failure does not stop the rest, but a command that crashes twice running is not repeated. */
static void take_ending(struct plan *plan, struct side *side, bool warming,
			const struct launch_result *result)
{
	struct session *session = &side->session;
	bool crashed = WIFSIGNALED(result->status);

	plan->stopped = result->interrupted || session->left || session->failed;
	plan->hopeless |= !warming && crashed && side->crashed;
	side->crashed = crashed;
	/* A shell's loop ends at Ctrl-C only if the recorder dies of it too. */
	if ((result->interrupted && crashed) || (!warming && !plan->status))
		plan->status = result->status;
	if (!warming && result->status && !side->failed++) {
		side->first_failed = session->runs;
		side->first_failure = result->status;
	}
}

static void note_endings(const struct plan *plan, struct side *side)
{
	struct session *session = &side->session;
	const char *whose = side == plan->sides + plan->n_sides - 1 ? "" : " of the baseline";
	int status = side->first_failure;
	CLEANUP(freep)
	char *ending = WIFSIGNALED(status) ? mem_format("signal %d", WTERMSIG(status))
					   : mem_format("exit status %d", WEXITSTATUS(status));

	if (side->failed == 1)
		notes_add(&session->notes, NOTE_WARNING, "run %u%s ended with %s",
			  side->first_failed, whose, ending);
	else if (side->failed)
		notes_add(&session->notes, NOTE_WARNING,
			  "%u of %u runs%s did not exit with 0; run %u ended with %s", side->failed,
			  session->runs, whose, side->first_failed, ending);
	if (session->runs && session->runs < plan->repeats)
		notes_add(&session->notes, NOTE_WARNING, "stopped after run %u of %u%s: %s",
			  session->runs, plan->repeats, whose,
			  session->failed  ? "it could not be written"
			  : plan->hopeless ? "signals ended two runs in a row"
					   : "interrupted");
}

static int run_once(struct plan *plan, struct side *side, bool warming, struct error *err)
{
	unsigned flags = (side->options.wait_all ? LAUNCH_WAIT_ALL : 0) |
			 (plan->done + 1 < plan->total ? LAUNCH_MORE_RUNS : 0);
	struct launch_result result = { 0 };

	show_progress(plan, warming);
	if (input_rewind(plan->input, err) < 0)
		return EXIT_RECORDER;

	int failure =
		warming ? run_unrecorded(side->options.command, flags, &result, err)
			: record_run(&side->session, side->options.command, flags, &result, err);

	if (failure)
		return failure;
	plan->done++;
	take_ending(plan, side, warming, &result);
	return 0;
}

static int run_all(struct plan *plan, struct error *err)
{
	/* A folder that cannot be written should not cost the user a warm-up first. */
	for (size_t i = 0; plan->total > 1 && i < plan->n_sides; i++) {
		struct session *session = &plan->sides[i].session;

		if (session_create(session, err) < 0)
			return EXIT_RECORDER;
		if (input_is_socket())
			notes_add(
				&session->notes, input_is_waiting() ? NOTE_WARNING : NOTE_INFO,
				"standard input was a socket, so a run read only what earlier ones "
				"left; give it from a file or a pipe");
	}
	while (plan->done < plan->total && !plan->stopped) {
		unsigned round = plan->done / (unsigned)plan->n_sides;
		/* A, B, B, A: neither command always runs first, and steady drift cancels. */
		struct side *side = &plan->sides[(plan->done + round) % plan->n_sides];
		int failure = run_once(plan, side, round < plan->warm_ups, err);

		if (failure)
			return failure;
		plan->stopped |= plan->hopeless && plan->done % plan->n_sides == 0;
	}
	for (size_t i = 0; plan->total > 1 && i < plan->n_sides; i++)
		note_endings(plan, &plan->sides[i]);
	return 0;
}

static int add_side(struct plan *plan, const struct options *options, struct error *err)
{
	struct side *side = &plan->sides[plan->n_sides];

	side->options = *options;
	int rc = session_init(&side->session, &side->options, err);

	plan->n_sides += rc == 0;
	return rc;
}

static char *baseline_folder(const char *output)
{
	int length = (int)strlen(output);

	while (length > 1 && output[length - 1] == '/')
		length--;
	return mem_format("%.*s" RECORDING_BASELINE_SUFFIX, length, output);
}

static void tell_user(struct plan *plan)
{
	struct side *first = plan->sides, *last = first + plan->n_sides - 1;

	if (first == last) {
		session_finish(&first->session);
		return;
	}
	for (struct side *side = first; side <= last; side++)
		session_tell_notes(&side->session);
	if (!last->options.quiet && first->session.runs && last->session.runs)
		fprintf(stderr,
			"scaler-record: wrote %1$s and %2$s. Next: scaler-report --diff %1$s "
			"%2$s\n",
			first->options.output, last->options.output);
}

/* Even with --quiet, since an earlier recording would pass for this one. */
static void tell_what_is_kept(struct plan *plan, const struct side *side, bool cannot_run)
{
	const struct session *session = &side->session;
	CLEANUP(freep) char *path = name_quoted(side->options.output);

	if (session->runs)
		return;
	if (side->kept_earlier)
		fprintf(stderr,
			"scaler-record: no run was recorded; %s still holds the earlier "
			"recording\n",
			path);
	else if (!cannot_run)
		fprintf(stderr, "scaler-record: no run was recorded, so %s was not written\n",
			path);
	plan->status = plan->status ?: W_EXITCODE(EXIT_RECORDER, 0);
}

int repeat_record(const struct options *options, int *status, struct error *err)
{
	CLEANUP(freep) char *folder = baseline_folder(options->output);
	CLEANUP(freep) char *pair = mem_format("%d-%" PRId64, getpid(), clock_ns(CLOCK_REALTIME));
	struct options baseline = *options, own = *options;
	struct plan plan = { .repeats = options->repeats,
			     .warm_ups = (unsigned)options->warm_ups,
			     .start_ns = clock_ns(CLOCK_MONOTONIC) };
	int failure = 0;

	if (options->warm_ups < 0)
		plan.warm_ups = plan.repeats > 1 && !input_is_socket();
	if (options->baseline.we_wordc) {
		baseline.output = folder;
		baseline.command = options->baseline.we_wordv;
		baseline.pair = own.pair = pair;
		failure = add_side(&plan, &baseline, err) < 0 ? EXIT_RECORDER : 0;
	}
	if (!failure && add_side(&plan, &own, err) < 0)
		failure = EXIT_RECORDER;
	plan.total = (plan.warm_ups + plan.repeats) * (unsigned)plan.n_sides;
	plan.input = plan.total > 1 ? input_open() : NULL;
	if (!failure)
		failure = run_all(&plan, err);
	if (shows_progress(&plan))
		fputs("\033[K", stderr);
	for (struct side *side = plan.sides; side < plan.sides + plan.n_sides; side++) {
		side->kept_earlier = folder_replaces(side->session.folder);
		session_close(&side->session);
	}
	if (!failure)
		tell_user(&plan);
	for (size_t i = 0; i < plan.n_sides; i++)
		tell_what_is_kept(&plan, &plan.sides[i], failure);
	for (size_t i = 0; i < plan.n_sides; i++) {
		const struct session *session = &plan.sides[i].session;

		if (session->left)
			plan.status =
				leave_running(session->left, session->timed_out, options->quiet);
	}
	if (input_close(plan.input, err) < 0)
		failure = EXIT_RECORDER;
	*status = plan.status;
	return failure;
}
