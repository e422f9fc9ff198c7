#include "sampler/cli/check_counters.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "sampler/cli/known_work.h"
#include "sampler/perf/affinity.h"
#include "sampler/perf/counter.h"
#include "sampler/perf/event_plan.h"
#include "sampler/perf/events.h"

#define DRAIN_MS 10

struct checking {
	FILE *out;
	struct cpus cpus;
	const struct core_pmu *kind; /* that is being tried, on its first CPU */
	bool has_hardware;
	unsigned figures;
	char *failed; /* the events, with commas between */
};

struct sampled {
	double all, in_loop;
};

/* One program, recorded as any other is. */
struct trial {
	const struct known_work *work;
	struct events *events; /* NULL if it cannot run here */
	struct events_summary summary;
	struct sampled *sampled; /* by event */
};

static void trial_free(struct trial *trial)
{
	events_close(trial->events);
	free(trial->sampled);
}

/* Says that it is ready, and waits to be told to start. */
__attribute__((noreturn)) static void run_child(const struct checking *c,
						const struct known_work *work, int socket)
{
	int cpu = c->kind->cpus.at[0];
	struct cache_sizes caches = { cpus_cache_size(&c->cpus, cpu, 1),
				      cpus_cache_size(&c->cpus, cpu, 2),
				      cpus_cache_size(&c->cpus, cpu, 3) };
	bool placed = affinity_set(&(cpu_list){ &cpu, 1, 0 });
	void *prepared = work->prepare ? work->prepare(caches) : NULL;
	char byte = 0;

	if (placed && (prepared || !work->prepare) && write(socket, &byte, 1) == 1 &&
	    read(socket, &byte, 1) == 1)
		work->run(prepared, work->turns);
	_exit(0);
}

static void take_item(const struct perf_item *item, void *context)
{
	struct trial *trial = context;

	if (item->kind != PERF_KIND_SAMPLE)
		return;
	trial->sampled[item->event].all += (double)item->sample.period;
	if (known_work_holds(item->sample.ip))
		trial->sampled[item->event].in_loop += (double)item->sample.period;
}

/* The child's end closes the socket. */
static int follow_child(struct trial *trial, pid_t pid, int socket, bool counters,
			struct error *err)
{
	struct events_options options = { .list = trial->work->presets,
					  .running = &(tid_list){ &pid, .n = 1 },
					  .no_counters = !counters };
	size_t count;
	char byte;

	if (read(socket, &byte, 1) != 1)
		return 0;

	int rc = events_open(pid, &options, &trial->events, err);

	if (rc < 0)
		return rc;
	events_opened(trial->events, &count);
	trial->sampled = mem_zeroed(count, sizeof(*trial->sampled));
	events_attach(trial->events, 0, take_item, trial);
	if (send(socket, &byte, 1, MSG_NOSIGNAL) < 0)
		return error_from_errno(err, "cannot start the program '%s'", trial->work->name);
	while (!poll(&(struct pollfd){ .fd = socket, .events = POLLIN }, 1, DRAIN_MS))
		events_drain(trial->events, UINT64_MAX, take_item, trial);
	return 0;
}

static int run_trial(const struct checking *c, struct trial *trial, bool counters,
		     struct error *err)
{
	int ends[2], status = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
		return error_from_errno(err, "cannot make a socket");

	pid_t pid = fork();

	if (!pid) {
		close(ends[0]);
		run_child(c, trial->work, ends[1]);
	}

	int rc = pid < 0 ? error_from_errno(err, "cannot fork") : 0;

	close(ends[1]);
	rc = rc ?: follow_child(trial, pid, ends[0], counters, err);
	close(ends[0]);
	if (pid > 0)
		waitpid(pid, &status, 0);
	if (rc < 0 || !trial->events)
		return rc;
	if (status)
		return error_set(err, -ECHILD, "the program '%s' failed", trial->work->name);
	events_drain(trial->events, UINT64_MAX, take_item, trial);
	trial->summary = events_finish(trial->events);
	return 0;
}

/* Whether the event is the named one or a part of it, on the kind of core that is being tried. */
static bool is_named(const struct checking *c, const struct perf_event *event, const char *name)
{
	enum perf_meaning meaning =
		perf_event_meaning(&(struct perf_event_attr){ .type = PERF_TYPE_RAW }, name);
	size_t length = strlen(c->kind->name);

	if (strchr(event->name, '/') &&
	    (strncmp(event->name, c->kind->name, length) != 0 || event->name[length] != '/'))
		return false;
	return meaning ? event->meaning == meaning : !!strstr(event->name, name);
}

struct sum {
	bool opened;
	double count;
	struct sampled sampled;
};

static struct sum sum_of(const struct checking *c, const struct trial *trial, const char *name)
{
	struct sum sum = { 0 };
	size_t count;
	const struct perf_event *events = events_opened(trial->events, &count);

	if (!strcmp(name, KNOWN_TURN))
		return (struct sum){ .opened = true, .count = (double)trial->work->turns };
	for (size_t i = 0; i < count; i++) {
		const struct record_event_total *total = &trial->summary.totals[i];

		if (!is_named(c, &events[i], name))
			continue;
		sum.opened = true;
		sum.count += total->running_ppm ? (double)total->count : NAN;
		sum.sampled.all += trial->sampled[i].all;
		sum.sampled.in_loop += trial->sampled[i].in_loop;
	}
	return sum;
}

static void note_failure(struct checking *c, const char *event)
{
	CLEANUP(freep) char *list = mem_format(",%s,", c->failed);
	CLEANUP(freep) char *item = mem_format(",%s,", event);

	if (!strstr(list, item))
		event_list_add(&c->failed, event);
}

static void judge(struct checking *c, const struct trial *trial, const struct known_figure *figure)
{
	bool of_samples = !strcmp(figure->base, KNOWN_SAMPLE);
	struct sum sum = sum_of(c, trial, figure->event);
	struct sum base = of_samples ? sum : sum_of(c, trial, figure->base);

	if (!sum.opened || !base.opened ||
	    (figure->levels && !(figure->levels & 1U << cpu_id_missed_cache(c->cpus.id))))
		return;

	double value = of_samples ? sum.sampled.in_loop / sum.sampled.all : sum.count / base.count;
	bool holds = value >= figure->low && value <= figure->high;
	CLEANUP(freep)
	char *what = of_samples ? mem_format("%s samples in the loop", figure->event)
				: mem_format("%s / %s", figure->event, figure->base);
	CLEANUP(freep) char *known = mem_format("%g to %g", figure->low, figure->high);
	CLEANUP(freep)
	char *found = isfinite(value) ? mem_format("%.3f", value) : mem_string("none");

	fprintf(c->out, "  %-40s%13s%10s  %s\n", what, known, found, holds ? "holds" : "FAILS");
	c->figures++;
	if (!holds)
		note_failure(c, figure->event);
}

static bool has_figures(const struct checking *c, const struct trial *trial)
{
	for (const struct known_figure *figure = trial->work->figures; figure->event; figure++)
		if (sum_of(c, trial, figure->event).opened)
			return true;
	return false;
}

static int try_works(struct checking *c, struct error *err)
{
	for (const struct known_work *work = known_works; work->name; work++) {
		CLEANUP(trial_free) struct trial trial = { .work = work };

		if (work->needs_pmu && !c->has_hardware)
			continue;

		int rc = run_trial(c, &trial, true, err);

		if (rc < 0)
			return rc;
		if (!trial.events)
			fprintf(c->out, "%s: not run, for lack of memory or of the caches' sizes\n",
				work->name);
		if (!trial.events || !has_figures(c, &trial))
			continue;
		fprintf(c->out, "%s\n", work->name);
		for (const struct known_figure *figure = work->figures; figure->event; figure++)
			judge(c, &trial, figure);
	}
	return 0;
}

static int time_switches(const struct checking *c, bool counters, struct error *err)
{
	CLEANUP(trial_free) struct trial trial = { .work = &known_switches };
	int rc = run_trial(c, &trial, counters, err);

	if (rc == 0 && trial.events)
		fprintf(c->out, "A context switch takes %.1f us %s.\n",
			sum_of(c, &trial, "task-clock").count /
				(double)(known_switches.turns * NS_PER_US),
			counters ? "with the default counters" : "with --no-counters");
	return rc;
}

static int try_kind(struct checking *c, struct error *err)
{
	CLEANUP(freep)
	char *title = mem_format("On CPU %d%s%s", c->kind->cpus.at[0], c->cpus.hybrid ? ", " : "",
				 c->cpus.hybrid ? c->kind->name : "");

	fprintf(c->out, "%-42s%13s%10s\n", title, "Known", "Counted");

	struct perf_event_attr cycles = { .type = PERF_TYPE_HARDWARE,
					  .config = PERF_COUNT_HW_CPU_CYCLES };

	c->has_hardware |= !counter_try(cycles, c->kind);

	int rc = try_works(c, err);

	if (rc == 0 && c->has_hardware)
		rc = time_switches(c, true, err);
	rc = rc ?: time_switches(c, false, err);
	fputc('\n', c->out);
	return rc;
}

int check_counters(FILE *out, struct error *err)
{
	struct checking c = { .out = out, .failed = mem_string("") };
	int rc = 0;

	signal(SIGCHLD, SIG_DFL);
	cpus_read(&c.cpus, "", 0);
	for (size_t i = 0; i < c.cpus.kinds.n && rc == 0; i++) {
		c.kind = &c.cpus.kinds.at[i];
		rc = try_kind(&c, err);
	}
	if (rc == 0 && *c.failed)
		fprintf(out, "Do not trust these on %s: %s\n", c.cpus.id_text ?: "this CPU",
			c.failed);
	else if (rc == 0 && c.has_hardware)
		fprintf(out, "All %u figures hold on %s.\n", c.figures,
			c.cpus.id_text ?: "this CPU");
	if (rc == 0 && !c.has_hardware)
		fputs("There are no hardware counters to try; scaler-record --check says why.\n",
		      out);
	rc = rc ?: *c.failed || !c.has_hardware;
	cpus_free(&c.cpus);
	free(c.failed);
	return rc;
}
