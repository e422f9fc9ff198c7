#include "sampler/record.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>

#include "interpose/shared/eligible.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/perfdata/writer.h"
#include "lib/formats/recording/limits.h"
#include "lib/runtimes/runtimes.h"
#include "lib/symbols/mapping.h"
#include "lib/unwind/unwind.h"
#include "sampler/arena/mishaps.h"
#include "sampler/arena/sharing.h"
#include "sampler/arena/ticker.h"
#include "sampler/arena/time_namespace.h"
#include "sampler/arena/trace_setup.h"
#include "sampler/arena/troubles.h"
#include "sampler/inject/inject.h"
#include "sampler/launch/inherited.h"
#include "sampler/launch/room.h"
#include "sampler/names/jit.h"
#include "sampler/names/namer.h"
#include "sampler/output/budget.h"
#include "sampler/output/energy.h"
#include "sampler/output/facts.h"
#include "sampler/output/folder.h"
#include "sampler/output/machine_load.h"
#include "sampler/output/pausing.h"
#include "sampler/perf/affinity.h"
#include "sampler/perf/events.h"
#include "sampler/stacks/captures.h"
#include "sampler/stacks/interpreted.h"
#include "sampler/threads/holders.h"
#include "sampler/threads/tasks.h"
#include "sampler/threads/tracing.h"

#define DRAIN_MS 10
#define PAUSED_DRAIN_MS 50
#define PAUSED_EPOCH_NS NS_PER_S
#define SETTLE_NS (200 * NS_PER_US) /* a perf record is stamped a little before it can be read */

struct recorder {
	struct session *session;
	struct run run;
	struct launch *launch;
	tid_list running; /* with -p: those processes, and then their descendants */
	struct injection injection;
	struct sharing sharing;
	struct ticker *ticker;
	struct events *events;
	struct jit *jit;
	struct perf_writer *writer;
	char *perf_file;
	struct tasks *tasks;
	struct captures *captures;
	struct mishaps mishaps;
	struct control control;
	struct budget *budget;
	bool cut_short;           /* the recording ends before the program does */
	struct machine_load load; /* as the run began */
	struct energy_meter meter;
	int64_t first_thread, epoch_ns;
	bool has_shim, costs_written;
};

/* Whether a map only puts a copy of a file's code in its place, as is done to use huge pages. */
static bool is_moved_code(struct recorder *r, const struct perf_item *item)
{
	if (item->kind != PERF_KIND_MAP || !maps_is_anonymous(item->map.path))
		return false;

	uint64_t offset;
	const struct mapped_file *file =
		maps_find(r->run.maps, item->pid, item->map.start, &offset);

	return file && !file->anonymous &&
	       mapping_is_loaded(item->pid, item->map.start, file->path);
}

static bool admit_item(const struct perf_item *item, void *context)
{
	struct recorder *r = context;

	captures_catch_up(r->captures, (int64_t)item->time);
	return !is_moved_code(r, item);
}

static void take_item(const struct perf_item *item, void *context)
{
	struct recorder *r = context;

	if ((item->kind == PERF_KIND_SAMPLE || item->kind == PERF_KIND_SWITCH) &&
	    !pausing_covers(&r->run, (int64_t)item->time))
		return;
	if (tracing_take(r->run.tracing, item, r->writer))
		return;
	/* Switches are folded into rows, or very many would swell the recording. */
	if (item->kind != PERF_KIND_SWITCH)
		perf_writer_add(r->writer, item->raw);
	tasks_take(r->tasks, item,
		   catalog_mapped_file(r->run.catalog, maps_update(r->run.maps, item)));
	jit_take(r->jit, item);
	interpreted_follow(&r->run, item);
	r->session->samples += item->kind == PERF_KIND_SAMPLE && item->event == EVENTS_CLOCK;
}

static void drain(struct recorder *r, int64_t until_ns)
{
	tasks_collect(r->tasks);
	captures_collect(r->captures);
	if (r->run.unwinder) {
		unwinder_begin_round(r->run.unwinder);
		runtimes_begin_round(r->run.runtimes);
	}
	if (r->run.spans.marked || r->run.spans.focus_calls) /* each has few samples to spare */
		events_keep_all(r->events);
	if (r->events)
		events_drain(r->events, until_ns, take_item, r);
	captures_catch_up(r->captures, until_ns);
	tasks_catch_up(r->tasks, until_ns);
	operations_collect(&r->run, r->tasks, until_ns);
	tracing_catch_up(r->run.tracing, until_ns);
	jit_poll(r->jit);
	namer_wake(r->run.namer);
}

static void put_events(struct recorder *r)
{
	size_t count = 0;
	const struct perf_event *events = r->events ? events_opened(r->events, &count) : NULL;

	for (size_t i = 0; i < count; i++)
		RUN_PUT(&r->run, RECORD_EVENT, event, events[i].meaning, events[i].attr.type,
			(int64_t)events[i].attr.config, events[i].name);
	if (!r->events && r->has_shim)
		RUN_PUT(&r->run, RECORD_EVENT, event, PERF_MEANS_CLOCK, PERF_TYPE_SOFTWARE,
			PERF_COUNT_SW_TASK_CLOCK, "user-timer");
}

static void put_costs(struct recorder *r)
{
	const struct arena_costs *costs = &r->run.arena->costs;
	const struct timebase *time = r->run.time;

	if (r->costs_written || !costs->timed->whole)
		return;
	r->costs_written = true;
	RUN_PUT(&r->run, RECORD_COST, cost,
		.timed_ps = timebase_span(time, 1000 * costs->timed->whole),
		.watched_ps = timebase_span(time, 1000 * costs->watched / COST_SCALE),
		.counted_ps = timebase_span(time, 1000 * costs->counted / COST_SCALE));
}

/* Once the tasks have given their rows. */
static void close_epoch(struct recorder *r, int64_t end_ns)
{
	bool any_thread = r->session->last_thread >= r->first_thread;

	catalog_name_objects(r->run.catalog);
	mishaps_write(&r->mishaps, &r->run, any_thread ? r->first_thread : 0);
	pausing_trim(&r->run);
	RUN_PUT(&r->run, RECORD_EPOCH, epoch, .end_ns = end_ns,
		.paused_ns = r->run.paused ? end_ns - r->epoch_ns : 0,
		.energy_uj = energy_read_uj(&r->meter) * !r->run.paused);
	rows_write(&r->run.rows, r->run.stream);
	wait_stacks_assign(&r->run.wait_stacks, &r->run.waits, r->epoch_ns);
	waits_write(&r->run.waits, r->epoch_ns, r->run.stream);
	spans_write(&r->run, end_ns);
	operations_write(&r->run, end_ns);
	tracing_write(r->run.tracing, end_ns);
	put_costs(r);
	r->epoch_ns = end_ns;
}

static void flush(struct recorder *r)
{
	struct error err;

	if (r->writer && perf_writer_flush(r->writer, &err) < 0)
		session_fail(r->session, &err);
	if (stream_flush(r->run.stream, &err) < 0)
		session_fail(r->session, &err);
}

static void write_epoch(struct recorder *r, int64_t end_ns)
{
	tasks_write(r->tasks, end_ns);
	close_epoch(r, end_ns);
	if (!r->run.paused)
		holders_write(&r->run, r->tasks, end_ns);
	flush(r);
	r->cut_short |= !r->session->failed && !budget_keep(r->budget);
}

/* All has been read up to `now_ns`. */
static void pause_run(struct recorder *r, int64_t now_ns)
{
	pausing_end_stretches(&r->run, r->tasks, now_ns);
	write_epoch(r, now_ns);
	pausing_announce(&r->run, r->events, r->run.paused = true);
}

static void resume_run(struct recorder *r)
{
	pausing_announce(&r->run, r->events, false);

	int64_t now_ns = timebase_update(r->run.time);

	drain(r, now_ns);
	pausing_end_stretches(&r->run, r->tasks, now_ns);
	write_epoch(r, now_ns);
	r->run.paused = false;
	r->run.resumed_ns = now_ns;
	pausing_find_blocked(&r->run, r->tasks, now_ns);
}

static void step(struct recorder *r)
{
	int64_t now = timebase_update(r->run.time);
	enum order order = control_decide(&r->control, now);

	now = MAX(now - SETTLE_NS, r->epoch_ns);
	drain(r, now);
	if (order == ORDER_STOP)
		r->cut_short = true;
	else if (order == ORDER_PAUSE && !r->run.paused)
		pause_run(r, now);
	else if (order == ORDER_RESUME && r->run.paused)
		resume_run(r);
	else if (now - r->epoch_ns >= (r->run.paused ? PAUSED_EPOCH_NS : INTERVAL_NS))
		write_epoch(r, now);
	r->session->timed_out = order == ORDER_STOP && !r->control.taken;
	control_confirm(&r->control);
}

static void follow(struct recorder *r)
{
	struct pollfd fds[] = { { .fd = launch_fd(r->launch), .events = POLLIN },
				{ .fd = r->sharing.socket, .events = POLLIN } };

	while (!r->cut_short) {
		poll(fds, ARRAY_SIZE(fds),
		     control_quiet_ms(&r->control, time_namespace_kernel_ns(),
				      r->run.paused ? PAUSED_DRAIN_MS : DRAIN_MS));
		if (fds[1].revents)
			sharing_serve(&r->sharing);
		if ((fds[0].revents || r->session->options->pid) && launch_wait(r->launch, 0))
			return;
		step(r);
	}
}

static int open_writer(struct recorder *r, struct error *err)
{
	unsigned run = r->session->runs;
	size_t count, size;
	const struct perf_event *opened = events_opened(r->events, &count);
	const void *formats = tracepoints_data(events_tracepoints(r->events), &size);

	r->perf_file =
		run ? mem_format(RECORDING_PERF_FILE ".%u", run) : mem_string(RECORDING_PERF_FILE);
	CLEANUP(freep) char *path = mem_format("%s/%s", r->session->path, r->perf_file);

	return perf_writer_open(path, opened, count, formats, size, &r->writer, err);
}

static int open_events(struct recorder *r, struct error *err)
{
	const struct options *options = r->session->options;
	struct events_options wanted = { .frequency = options->frequency,
					 .list = options->events,
					 .cpus = options->cpus
							 ?: options->pids.n > 1 ? "all"
										: NULL,
					 .unwinder = r->run.unwinder,
					 .runtimes = r->run.runtimes,
					 .admit = admit_item,
					 .sched = options->sched,
					 .scope = options->scope,
					 .verbose = options->verbose,
					 .syscalls = options->syscalls,
					 .pausable = options->paused || options->duty_ns ||
						     options->max_size || options->pid,
					 .running = options->pid ? &r->running : NULL,
					 .no_counters = options->no_counters,
					 .recorders = r->session->rank.on_host };

	if (options->no_perf) {
		notes_add(r->run.notes, NOTE_WARNING,
			  "no context switches, so no time on and off the CPU: recorded with "
			  "--no-perf");
		return 0;
	}
	int rc = events_open(launch_pid(r->launch), &wanted, &r->events, err);

	if (rc == -EINVAL || (rc < 0 && options->together))
		return rc;
	if (rc < 0 && options->pid) {
		const struct error refusal = *err;

		return error_set(err, rc, "-p needs perf events, but %s",
				 events_refusal_cause(&refusal));
	}
	if (rc < 0) {
		notes_add(r->run.notes, NOTE_WARNING, "%s", err->message);
		return 0;
	}
	if (!r->session->runs)
		facts_put_events(r->run.stream, r->events);
	r->run.has_perf = true;
	events_start_pump(r->events);
	r->jit = options->jit ? jit_start(r->session->namer) : NULL;
	return open_writer(r, err);
}

static void find_running(struct recorder *r)
{
	struct error err;
	size_t refused;

	r->running = running_family(&r->session->options->pids, &refused);
	if (refused)
		notes_add(r->run.notes, NOTE_WARNING,
			  "%zu child process(es) are left out, since this user may not look into "
			  "them; run this with sudo",
			  refused);
	if (running_check_memory(r->session->options->pid, &err) < 0)
		notes_add(r->run.notes, NOTE_WARNING, "waits have no stacks or calls: %s",
			  err.message);
}

static int prepare(struct recorder *r, struct error *err)
{
	struct session *session = r->session;
	int rc = session_create(session, err);

	if (rc < 0)
		return rc;
	r->run = (struct run){ .stream = session->stream,
			       .catalog = session->catalog,
			       .namer = session->namer,
			       .stacks = &session->stacks,
			       .maps = maps_new(),
			       .notes = &session->notes,
			       .time = &session->time };
	if (!session->options->no_stacks) {
		/* Even plain -p may meet it, in a call that began under an earlier --inject. */
		r->run.unwinder = unwinder_new(OWN_FILE_PREFIX);
		r->run.runtimes = runtimes_new(r->run.unwinder);
	}
	if (session->options->pid)
		find_running(r);
	rc = open_events(r, err);
	if (rc < 0)
		return rc;
	timebase_update(&session->time);
	rc = sharing_open(&r->sharing, session->options, session->handover.shim, &session->time,
			  err);
	if (rc == 0)
		rc = trace_configure(r->sharing.arena, session->options, &session->notes, err);
	if (rc < 0)
		return rc;
	r->run.arena = r->sharing.arena;
	r->run.arena->settings.flags |= r->events ? 0 : ARENA_STAMP_ENDS;
	r->run.arena->settings.flags |=
		r->events && session->options->syscalls ? ARENA_SYSCALLS : 0;
	captures_configure(&r->run, r->events ? 0 : session->options->frequency ?: EVENTS_DEFAULT_FREQUENCY);
	catalog_begin_run(session->catalog, r->run.arena);
	if (session->options->paused)
		pausing_announce(&r->run, NULL, r->run.paused = true);
	if (options_use_shim(session->options))
		rc = ticker_start(r->run.arena, &r->ticker, err);
	return rc < 0 || !session->options->inject
		       ? rc
		       : inject_all(&r->injection, session->options, &r->running, &r->sharing,
				    r->run.notes, err);
}

static char **environment_for_command(struct recorder *r)
{
	const char *path = launch_path(r->launch);
	enum trouble trouble = eligible_check(AT_FDCWD, path) ?: inherited_trouble();

	troubles_tell(r->run.notes, trouble, basename(path), "");
	mishaps_tell_ignored(&r->run, r->session->options);
	r->has_shim = trouble == TROUBLE_NONE;
	return r->has_shim ? handover_environment(&r->session->handover, r->sharing.session)
			   : environ;
}

static void attach(struct recorder *r, int64_t start_ns)
{
	if (r->session->options->inject)
		inject_open(&r->injection, r->session->options, &r->run);
	else
		notes_add(r->run.notes, NOTE_WARNING,
			  NOTE_NO_SHIM ": there are samples and waits, but calls are not counted; "
				       "to count them, add --inject");
	events_attach(r->events, start_ns, take_item, r);
	r->run.resumed_ns = r->run.attached_ns = start_ns;
	pausing_find_blocked(&r->run, r->tasks, start_ns);
}

static int begin(struct recorder *r, struct error *err)
{
	struct session *session = r->session;
	bool running = session->options->pid;
	char **environment = running ? NULL : environment_for_command(r);
	int cpus = machine_count_cpus();

	/* A process that runs already does not wait while the oldest recording is deleted. */
	if (running)
		folder_commit(session->folder);
	r->load = machine_load_read();
	energy_open(&r->meter);
	struct record_run record = {
		.start_ns = timebase_update(r->run.time),
		.realtime_ns = clock_ns(CLOCK_REALTIME),
		.monotonic_ns = clock_ns(CLOCK_MONOTONIC),
		.pid = launch_pid(r->launch),
		.flags = (session->options->exact ? RUN_EXACT : 0) |
			 (r->events ? RUN_SWITCHES : 0) |
			 (options_use_shim(session->options) ? 0 : RUN_ATTACHED) |
			 tracepoints_run_flags(events_tracepoints(r->events)),
		.cpus = cpus,
		.tick_ns = TICK_NS,
		.perf_file = r->perf_file,
	};
	int rc = running ? 0 : launch_release(r->launch, environment, err);

	if (rc < 0)
		return rc;
	if (!session->runs++ && !running)
		folder_commit(session->folder);
	stream_put(r->run.stream, &(struct record){ .kind = RECORD_RUN, .run = record });
	put_events(r);
	r->run.labels.stream = r->run.stream;
	r->run.waits.budget = WAITS_KEPT;
	r->run.waits.cpus = (size_t)cpus;
	r->epoch_ns = record.start_ns;
	r->first_thread = session->last_thread + 1;
	r->tasks = tasks_new(&r->run, &session->last_thread, record.pid, launch_path(r->launch),
			     record.start_ns);
	r->captures = captures_new(&r->run, r->tasks);
	r->run.tracing = tracing_new(events_tracepoints(r->events), &r->run, r->tasks);
	r->control = control_begin(session->options, folder_fd(session->folder), record.start_ns);
	r->budget = budget_new(session, r->events, r->writer);
	if (running)
		attach(r, record.start_ns);
	if (r->run.paused)
		pausing_announce(&r->run, r->events, true);
	flush(r);
	return 0;
}

/* Returns the count of lost records. */
static int64_t finish_events(struct recorder *r)
{
	if (!r->events)
		return 0;
	if (r->run.paused)
		events_pause(r->events, false);

	struct events_summary summary = events_finish(r->events);

	for (size_t i = 0; i < summary.n_totals; i++)
		stream_put(r->run.stream, &(struct record){ .kind = RECORD_EVENT_TOTAL,
							    .event_total = summary.totals[i] });
	for (size_t i = 0; i < summary.n_notes; i++)
		notes_add(r->run.notes, summary.notes[i].level, "%s", summary.notes[i].text);
	return (int64_t)summary.lost_records;
}

static enum run_ending ending_of(const struct recorder *r)
{
	if (launch_result(r->launch)->unseen_exit)
		return ENDING_NOT_A_CHILD;
	return r->cut_short || r->session->options->pid ? ENDING_LEFT_RUNNING : ENDING_AWAITED;
}

/* Adds how the program ended, and the kernel's account of it. */
static void put_end(struct recorder *r, struct record_run_end end)
{
	const struct launch_result *result = launch_result(r->launch);

	end.status = result->status;
	end.ending = ending_of(r);
	if (end.ending == ENDING_AWAITED) {
		account_to_record(&result->account, &end);
		account_leave_out(r->run.arena->searches, &end);
	}
	stream_put(r->run.stream, &(struct record){ .kind = RECORD_RUN_END, .run_end = end });
}

static void end(struct recorder *r)
{
	int64_t end_ns = timebase_update(r->run.time);
	struct machine_load load = machine_load_read();

	drain(r, end_ns);
	r->session->samples += captures_finish(r->captures);
	struct tasks_summary tasks = tasks_finish(r->tasks, end_ns);

	close_epoch(r, end_ns);
	if (r->has_shim && !tasks.blocks && !r->run.has_perf)
		troubles_tell(r->run.notes, TROUBLE_UNEXPLAINED, basename(launch_path(r->launch)),
			      "");
	mishaps_finish(&r->mishaps, &r->run);
	operations_finish(&r->run);
	spans_finish(&r->run, r->session->options);
	if (tasks.left_running && ending_of(r) == ENDING_AWAITED)
		notes_add(r->run.notes, NOTE_WARNING,
			  "%zu process(es) outlived the command; --wait-all records them to their "
			  "end",
			  tasks.left_running);
	int64_t lost = finish_events(r);

	flush(r);
	budget_finish(r->budget);
	if (!r->session->failed)
		put_end(r,
			(struct record_run_end){
				.end_ns = end_ns,
				.lost_records = lost,
				.machine_ns = load.busy_ns - r->load.busy_ns,
				.recorder_ns = load.recorder_ns - r->load.recorder_ns,
				.stolen_ns = load.stolen_ns - r->load.stolen_ns,
				/* The one CPU that --together chose is none of the program's doing.
				 */
				.held_millicpus = r->session->cpu < 0 ? tasks.held_millicpus : 0 });
}

static void recorder_free(struct recorder *r)
{
	struct error err;

	ticker_stop(r->ticker);
	if (jit_finish(r->jit, &err) < 0)
		notes_add(r->run.notes, NOTE_WARNING, "%s", err.message);
	if (perf_writer_close(r->writer, &err) < 0)
		session_fail(r->session, &err);
	tracing_free(r->run.tracing);
	events_close(r->events);
	stacks_forget(&r->session->stacks);
	maps_free(r->run.maps, NULL);
	runtimes_free(r->run.runtimes);
	unwinder_free(r->run.unwinder);
	sharing_close(&r->sharing);
	launch_free(r->launch);
	vec_free(&r->running);
	rows_free(&r->run.rows);
	waits_free(&r->run.waits);
	wait_stacks_free(&r->run.wait_stacks);
	waiting_calls_free(&r->run.waiting_calls);
	peeker_free(&r->run.peeker);
	operations_free(&r->run.operations);
	labels_free(&r->run.labels);
	energy_close(&r->meter);
	free(r->perf_file);
}

int record_run(struct session *session, char *const command[], unsigned flags,
	       struct launch_result *result, struct error *err)
{
	CLEANUP(recorder_free)
	struct recorder r = { .session = session, .sharing = { .memory = -1, .socket = -1 } };
	const tid_list *pids = &session->options->pids;
	pid_t pid = session->options->pid;
	int rc = pid ? launch_adopt(pids->at, pids->n, &r.launch, err)
		     : launch_prepare(command, flags, &r.launch, err);

	if (rc < 0)
		return launch_failure_status(rc);
	rc = prepare(&r, err);
	room_note(rc);
	if (rc < 0)
		return EXIT_RECORDER;
	if (session->cpu >= 0)
		affinity_pin(launch_pid(r.launch), session->cpu);
	rc = begin(&r, err);
	if (rc < 0)
		return launch_failure_status(rc);
	follow(&r);
	end(&r);
	flush(&r);
	*result = *launch_result(r.launch);
	if (r.cut_short && !pid)
		session->left = TAKE(r.launch);
	return 0;
}
