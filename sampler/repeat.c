#include "sampler/repeat.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/stats/compare.h"
#include "sampler/input.h"
#include "sampler/launch/leave.h"
#include "sampler/output/folder.h"
#include "sampler/pairs/partner.h"
#include "sampler/pairs/progress.h"
#include "sampler/record.h"

/* A look reads all the runs so far, so the next waits until they have grown by this share. */
#define LOOK_GROWTH 0.2

/* Why no more runs are made. A later reason takes the place of an earlier one. */
enum stop {
	STOP_NONE,
	STOP_ENOUGH, /* as many as were asked for, or needed, or there was time for */
	STOP_UNSOUND,
	STOP_CRASHES,
	STOP_INTERRUPTED,
};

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
	const struct options *options;
	char *baseline_folder;
	struct side sides[2]; /* that this process records; a baseline is the first */
	size_t n_sides;
	bool several; /* runs in all */
	bool leads;   /* a partner, which records the baseline */
	unsigned warm_ups;
	unsigned rounds; /* that are done, warm-ups included; each is a run of every command */
	int64_t start_ns;
	struct input *input; /* NULL for a single run */
	int status;          /* of the first recorded run that failed */
	enum stop stop;
	struct look look;   /* the latest */
	unsigned looked_at; /* so many pairs */
	unsigned partner_runs;
	unsigned short seed[3];
	bool swapped; /* the order of the two pairs in progress */
};

static bool input_is_waiting(void)
{
	int bytes;

	return ioctl(STDIN_FILENO, FIONREAD, &bytes) == 0 && bytes > 0;
}

static void stop_for(struct plan *plan, enum stop reason)
{
	plan->stop = reason > plan->stop ? reason : plan->stop;
}

static unsigned recorded_rounds(const struct plan *plan)
{
	return plan->rounds > plan->warm_ups ? plan->rounds - plan->warm_ups : 0;
}

static double elapsed_ns(const struct plan *plan)
{
	return (double)(clock_ns(CLOCK_MONOTONIC) - plan->start_ns);
}

static bool shows_progress(const struct plan *plan)
{
	return plan->several && !plan->options->quiet && !plan->options->is_partner &&
	       progress_can_show();
}

static void show_progress(const struct plan *plan)
{
	const struct options *options = plan->options;
	unsigned total = plan->warm_ups + options->repeats, run = recorded_rounds(plan) + 1;
	double elapsed = elapsed_ns(plan);
	double whole = plan->rounds ? elapsed / plan->rounds * total : INFINITY;

	if (!shows_progress(plan))
		return;
	if (options->max_time_ns)
		whole = fmin(whole, (double)options->max_time_ns);

	CLEANUP(freep)
	char *step = plan->rounds < plan->warm_ups
			     ? mem_format("warm-up %u of %u", plan->rounds + 1, plan->warm_ups)
		     : options->until_firm ? mem_format("pair %u", run)
					   : mem_format("run %u of %u", run, options->repeats);
	CLEANUP(freep)
	char *interval =
		options->until_firm && plan->look.compared ? progress_interval(&plan->look) : NULL;
	CLEANUP(freep)
	char *text = mem_format("%s%s%s, %s%.0f s left", step, interval ? ": " : "", interval ?: "",
				options->until_firm ? "up to " : "",
				fmax(0, whole - elapsed) / NS_PER_S);

	progress_show(elapsed / whole, isinf(whole) ? step : text);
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

	if (result->interrupted || session->left || session->failed)
		stop_for(plan, STOP_INTERRUPTED);
	if (!warming && crashed && side->crashed)
		stop_for(plan, STOP_CRASHES);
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
	const char *whose = side->options.output == plan->baseline_folder ? " of the baseline" : "";
	CLEANUP(freep)
	char *planned = plan->options->until_firm ? mem_string("")
						  : mem_format(" of %u", plan->options->repeats);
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
	if (session->runs && session->runs < plan->options->repeats && plan->stop > STOP_ENOUGH)
		notes_add(&session->notes, NOTE_WARNING, "stopped after run %u%s%s: %s",
			  session->runs, planned, whose,
			  session->failed              ? "it could not be written"
			  : plan->stop == STOP_CRASHES ? "signals ended two runs in a row"
			  : plan->stop == STOP_UNSOUND ? "the runs cannot be compared"
						       : "interrupted");
}

static int run_once(struct plan *plan, struct side *side, struct partner_order order,
		    struct error *err)
{
	unsigned flags = (side->options.wait_all ? LAUNCH_WAIT_ALL : 0) |
			 (order.more ? LAUNCH_MORE_RUNS : 0);
	char **command = side->options.command;
	struct launch_result result = { 0 };

	if (input_rewind(plan->input, err) < 0)
		return EXIT_RECORDER;
	side->session.cpu = order.cpu;

	int failure = order.warming ? run_unrecorded(command, flags, &result, err)
				    : record_run(&side->session, command, flags, &result, err);

	if (!failure)
		take_ending(plan, side, order.warming, &result);
	return failure;
}

/*
 * The side that goes first alternates, so that steady drift cancels, and so does what a run gains
 * by following the other. For an interval that is looked at all along, a coin decides which side
 * begins each two pairs.
 */
static int run_in_turn(struct plan *plan, struct partner_order order, struct error *err)
{
	if (plan->options->until_firm && recorded_rounds(plan) % 2 == 0)
		plan->swapped = erand48(plan->seed) < 0.5;

	size_t first = plan->rounds + plan->swapped;
	bool more = order.more;
	int failure = 0;

	for (size_t i = 0; i < plan->n_sides && !failure && plan->stop != STOP_INTERRUPTED; i++) {
		order.more = more || i + 1 < plan->n_sides;
		failure = run_once(plan, &plan->sides[(first + i) % plan->n_sides], order, err);
	}
	return failure;
}

/* Returns the recorder's own failure, or else the partner's. */
static int hear_partner(struct plan *plan, int failure, struct error *err)
{
	bool interrupted;
	struct partner_reply reply = partner_await(&interrupted);

	stop_for(plan, interrupted ? STOP_INTERRUPTED : (enum stop)reply.stopped);
	plan->status = plan->status ?: reply.status;
	plan->partner_runs = reply.runs;
	if (!failure && reply.failure)
		*err = reply.err;
	return failure ?: reply.failure;
}

static int run_beside_other(struct plan *plan, struct partner_order order, struct error *err)
{
	int failure = run_once(plan, plan->sides, order, err);

	if (failure || !input_pipe_was_read(plan->input))
		return failure;
	error_set(err, -ESPIPE,
		  "two commands cannot read one pipe at once; with --together, give standard input "
		  "from a file");
	return EXIT_RECORDER;
}

/* Commands that need no more share one CPU, where they meet the same noise within milliseconds. */
static int run_together(struct plan *plan, struct partner_order order, struct error *err)
{
	order.cpu = plan->look.one_cpu ? sched_getcpu() : -1;
	partner_order(order);

	int failure = run_beside_other(plan, order, err);

	if (failure || plan->stop == STOP_INTERRUPTED)
		partner_interrupt();
	return hear_partner(plan, failure, err);
}

static bool is_look_due(const struct plan *plan)
{
	unsigned pairs = recorded_rounds(plan);

	if (plan->stop > STOP_ENOUGH || !pairs)
		return false;
	if (pairs == 1 && plan->leads && !plan->stop)
		return true;
	return plan->options->until_firm &&
	       (plan->stop ||
		(pairs >= STATS_FIRST_LOOK && pairs >= plan->looked_at * (1 + LOOK_GROWTH)));
}

static int end_round(struct plan *plan, struct error *err)
{
	const struct options *options = plan->options;

	plan->rounds++;

	unsigned pairs = recorded_rounds(plan);
	double next_end_ns = elapsed_ns(plan) * (plan->rounds + 1) / plan->rounds;

	if (pairs == options->repeats ||
	    (pairs && options->max_time_ns && next_end_ns > (double)options->max_time_ns))
		stop_for(plan, STOP_ENOUGH);
	if (!is_look_due(plan))
		return 0;
	if (look_at(plan->baseline_folder, options->output, &plan->look, err) < 0)
		return EXIT_RECORDER;
	plan->looked_at = pairs;
	if (plan->look.settled)
		stop_for(plan, STOP_ENOUGH);
	if (!plan->look.compared && pairs >= STATS_FIRST_LOOK)
		stop_for(plan, STOP_UNSOUND);
	return 0;
}

/* A folder that cannot be written should not cost the user a warm-up first. */
static int create_folders(struct plan *plan, struct error *err)
{
	for (size_t i = 0; plan->several && i < plan->n_sides; i++) {
		struct session *session = &plan->sides[i].session;

		if (session_create(session, err) < 0)
			return EXIT_RECORDER;
		if (input_is_socket())
			notes_add(
				&session->notes, input_is_waiting() ? NOTE_WARNING : NOTE_INFO,
				"standard input was a socket, so a run read only what earlier ones "
				"left; give it from a file or a pipe");
	}
	return 0;
}

static int run_all(struct plan *plan, struct error *err)
{
	while (!plan->stop) {
		struct partner_order order = {
			.warming = plan->rounds < plan->warm_ups,
			.more = plan->rounds + 1 < plan->warm_ups + plan->options->repeats,
			.cpu = -1,
		};

		show_progress(plan);

		int failure = (plan->leads ? run_together : run_in_turn)(plan, order, err)
				      ?: end_round(plan, err);

		if (failure)
			return failure;
	}
	return 0;
}

static void reply(const struct plan *plan, int failure, const struct error *err)
{
	struct partner_reply reply = { .failure = failure,
				       .status = plan->status,
				       .stopped = plan->stop,
				       .runs = plan->sides->session.runs };

	if (failure)
		reply.err = *err;
	partner_reply(&reply);
}

/* Returns whether the recording has failed, which the first recorder tells the user. */
static bool serve(struct plan *plan, int failure, struct error *err)
{
	for (;;) {
		reply(plan, failure, err);

		struct partner_order order = partner_next();

		if (order.finish) {
			plan->stop = order.stopped;
			return !order.stopped;
		}
		failure = run_beside_other(plan, order, err);
	}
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

static void tell_verdict(const struct plan *plan)
{
	const struct look *look = &plan->look;
	CLEANUP(freep) char *interval = progress_interval(look);

	fprintf(stderr, "scaler-record: %s: %s after %u pair%s.%s\n", look->verdict, interval,
		plan->looked_at, plan->looked_at == 1 ? "" : "s",
		strcmp(look->verdict, "unsure") != 0 ? ""
		: plan->leads                        ? " Give it a longer --max-time."
						     : " Try --together, or a longer --max-time.");
}

static void tell_user(struct plan *plan)
{
	const struct options *options = plan->options;
	struct side *first = plan->sides, *last = first + plan->n_sides - 1;

	if (!options->baseline.we_wordc) {
		session_finish(&first->session);
		return;
	}
	for (struct side *side = first; side <= last; side++)
		session_tell_notes(&side->session);
	if (options->quiet || options->is_partner || !last->session.runs ||
	    !(plan->leads ? plan->partner_runs : first->session.runs))
		return;
	if (options->until_firm && plan->stop == STOP_ENOUGH && plan->look.compared)
		tell_verdict(plan);
	fprintf(stderr,
		"scaler-record: wrote %1$s and %2$s. Next: scaler-report --diff %1$s %2$s\n",
		plan->baseline_folder, options->output);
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

int repeat_init(struct options *options, struct error *err)
{
	if (options->baseline.we_wordc)
		options->pair = mem_format("%d-%" PRId64, getpid(), clock_ns(CLOCK_REALTIME));
	return options->together ? partner_start(&options->is_partner, err) : 0;
}

static int begin(struct plan *plan, struct error *err)
{
	const struct options *options = plan->options;
	struct options baseline = *options;

	baseline.output = plan->baseline_folder;
	baseline.command = options->baseline.we_wordv;
	plan->leads = options->together && !options->is_partner;
	plan->warm_ups = options->warm_ups < 0 ? options->repeats > 1 && !input_is_socket()
					       : (unsigned)options->warm_ups;
	plan->several = plan->warm_ups || options->repeats > 1 || options->pair;
	memcpy(plan->seed, &plan->start_ns, sizeof(plan->seed));
	if ((options->pair && !plan->leads && add_side(plan, &baseline, err) < 0) ||
	    (!options->is_partner && add_side(plan, options, err) < 0))
		return EXIT_RECORDER;
	plan->input = plan->several ? input_open() : NULL;
	return create_folders(plan, err);
}

static void finish(struct plan *plan, bool failed)
{
	for (struct side *side = plan->sides; side < plan->sides + plan->n_sides; side++) {
		if (plan->several && !failed)
			note_endings(plan, side);
		side->kept_earlier = folder_replaces(side->session.folder);
		session_close(&side->session);
	}
	if (!failed)
		tell_user(plan);
	for (size_t i = 0; i < plan->n_sides; i++)
		tell_what_is_kept(plan, &plan->sides[i], failed);
	for (size_t i = 0; i < plan->n_sides; i++) {
		const struct session *session = &plan->sides[i].session;

		if (session->left)
			plan->status = leave_running(session->left, session->timed_out,
						     plan->options->quiet);
	}
}

int repeat_record(const struct options *options, int *status, struct error *err)
{
	CLEANUP(freep) char *folder = baseline_folder(options->output);
	struct plan plan = { options, folder, .start_ns = clock_ns(CLOCK_MONOTONIC) };
	int failure = begin(&plan, err);

	if (options->is_partner) {
		finish(&plan, serve(&plan, failure, err));
		input_close(plan.input, err);
		*status = 0;
		return 0;
	}
	if (plan.leads)
		failure = hear_partner(&plan, failure, err);
	if (!failure)
		failure = run_all(&plan, err);
	if (shows_progress(&plan))
		progress_clear();
	if (plan.leads)
		partner_finish(failure ? STOP_NONE : plan.stop);
	finish(&plan, failure);
	if (input_close(plan.input, failure ? &(struct error){ 0 } : err) < 0 && !failure)
		failure = EXIT_RECORDER;
	*status = plan.status;
	return failure;
}
