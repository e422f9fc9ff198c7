#include "sampler/perf/events.h"

#include <errno.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/decode.h"
#include "lib/formats/perfdata/synthesize.h"
#include "lib/runtimes/runtimes.h"
#include "lib/symbols/kallsyms.h"
#include "lib/unwind/unwind.h"
#include "sampler/perf/burden.h"
#include "sampler/perf/event_presets.h"
#include "sampler/perf/event_set.h"
#include "sampler/perf/family.h"
#include "sampler/perf/rings.h"
#include "sampler/perf/thinning.h"
#include "sampler/perf/totals.h"
#include "sampler/perf/tracefs.h"

#define FREQUENCY_MAX 100000

/* A record has under 64 KiB. The kernel copies only as much as the stack holds. */
#define STACK_COPY_SIZE (63 << 10)

/* A sample as it is written: EVENT_SAMPLE_TYPE, and the chain if its event has one. */
struct plain_sample {
	struct perf_event_header header;
	uint64_t id, ip;
	uint32_t pid, tid;
	uint64_t time, period;
	uint64_t chain_words, chain[UNWIND_FRAMES_MAX + 2]; /* with a marker for each mode */
};

struct running_process {
	pid_t pid;
	tid_list threads;
};

struct events {
	struct event_set set;
	struct family *family; /* NULL if the events are on threads */
	struct tracepoints *tracepoints;
	struct perf_decoder *decoder;
	struct unwinder *unwinder; /* NULL without stacks */
	struct runtimes *runtimes;
	struct perf_event *written; /* each event, as perf.data describes it */
	struct record_event_total *totals;
	char *presets_used;
	bool verbose, thins;
	struct thinning thinning;
	uint64_t lost, throttles, reached[STACK_STITCHED + 1];
	struct burden burden;
	VEC(struct running_process) running;
	int64_t attached_ns;
	uint64_t kernel_start; /* 0 unless the kernel is sampled, and shows its addresses */
	bool kernel_mapped;
	struct plain_sample sample;
	bool (*admit)(const struct perf_item *item, void *context);
	void (*take)(const struct perf_item *item, void *context);
	void *context;
};

static void events_closep(struct events **events)
{
	events_close(*events);
}

static int choose_frequency(unsigned wanted, unsigned *frequency, struct error *err)
{
	long allowed = kernel_number("/proc/sys/kernel/perf_event_max_sample_rate", FREQUENCY_MAX);

	allowed = MIN(allowed, FREQUENCY_MAX);
	if (wanted > allowed)
		return error_set(err, -EINVAL,
				 "cannot sample at %u Hz: the most is %ld "
				 "(kernel.perf_event_max_sample_rate)",
				 wanted, allowed);
	*frequency = wanted ? wanted : MIN(EVENTS_DEFAULT_FREQUENCY, allowed);
	return 0;
}

/* Counter readings become samples, and stack copies chains, before anything is written. */
static struct perf_event_attr written_attr(struct perf_event_attr attr)
{
	bool stacks = attr.sample_type & PERF_SAMPLE_STACK_USER;

	attr.sample_type = EVENT_SAMPLE_TYPE | (stacks ? PERF_SAMPLE_CALLCHAIN : 0);
	if (attr.type == PERF_TYPE_TRACEPOINT) {
		attr.sample_type = TRACEPOINT_SAMPLE_TYPE;
		attr.exclude_kernel =
			1; /* they hold no address, so perf need not miss its symbols */
	}
	attr.read_format &= ~PERF_FORMAT_GROUP;
	attr.sample_regs_user = attr.sample_stack_user = attr.exclude_callchain_user = 0;
	return attr;
}

static void describe_events(struct events *events)
{
	struct perf_event *event = mem_zeroed(events->set.events.n, sizeof(*event));

	events->written = event;
	events->decoder = perf_decoder_new(false);
	vec_each(open, &events->set.events) {
		const struct counter *c = &open->counter;

		*event = (struct perf_event){ open->name, PERF_MEANS_OTHER, c->attr, c->ids,
					      c->n_ids };
		event->meaning = perf_event_meaning(&c->attr, open->name);
		perf_decoder_add(events->decoder, event);
		event++->attr = written_attr(c->attr);
	}
}

static bool samples_kernel(const struct events *events)
{
	return !events->set.events.at[EVENTS_CLOCK].counter.attr.exclude_kernel;
}

static void list_threads(struct events *events, const tid_list *processes)
{
	vec_each(pid, processes) {
		tid_list threads = running_threads(*pid);

		if (threads.n)
			*vec_add(&events->running) = (struct running_process){ *pid, threads };
		vec_each(tid, &threads)
			*vec_add(&events->set.threads) = *tid;
	}
}

/* Whoever names CPUs may leave the cgroup, and ranks would each take all of the others' samples. */
static int choose_scope(struct events *events, const struct events_options *options,
			const event_plan *plan, struct error *err)
{
	bool is_unfit = options->scope == SCOPE_AUTO && (options->cpus || options->recorders > 1);

	return scope_open(&events->set.scope, is_unfit ? SCOPE_THREADS : options->scope,
			  &events->set.cpus, plan, options->running, err);
}

static void find_family(struct events *events, pid_t pid)
{
	events->family = family_new(events->running.n ? 0 : pid, events->set.ring_owners.n);
	vec_each(process, &events->running)
		vec_each(tid, &process->threads)
			family_add(events->family, process->pid, *tid);
}

int events_open(pid_t pid, const struct events_options *options, struct events **out,
		struct error *err)
{
	CLEANUP(events_closep) struct events *events = NEW(struct events);
	CLEANUP(event_plan_free) event_plan plan = { 0 };
	struct sampling sampling = { .pid = pid,
				     .dense = options->syscalls || options->sched == SCHED_ALWAYS };

	cpus_read(&events->set.cpus, "", options->running ? pid : 0);
	if (options->cpus && !cpus_choose(&events->set.cpus, options->cpus))
		return error_set(
			err, -EINVAL,
			"--cpus takes all, affinity, or online CPUs such as 0-3,8, not '%s'",
			options->cpus);
	if (event_plan_make(&plan, options->list, !options->no_counters, &events->set.cpus, err) <
		    0 ||
	    choose_frequency(options->frequency, &sampling.frequency, err) < 0)
		return -EINVAL;
	if (options->unwinder) {
		events->unwinder = options->unwinder;
		events->runtimes = options->runtimes;
		events->verbose = options->verbose;
		sampling.registers = UNWIND_REGISTERS;
		sampling.stack_size = STACK_COPY_SIZE;
	}
	sampling.no_counters = options->no_counters;
	sampling.recorders = options->recorders;

	/* Every rank would take every switch of the whole machine. */
	enum sched_mode sched = options->sched == SCHED_AUTO && sampling.recorders > 1
					? SCHED_NEVER
					: options->sched;

	sampling.everywhere = sched != SCHED_NEVER && tracefs_is_readable();
	sampling.traced = sched == SCHED_AUTO && sampling.everywhere;
	if (sched != options->sched && tracefs_is_readable())
		event_set_note(&events->set, NOTE_INFO,
			       mem_string("no wakers or run-queue delay, since ranks share this "
					  "host; --sched=always records them"));
	sampling.pausable = options->pausable;
	events->admit = options->admit;
	events->thins = !options->frequency;
	if (options->running)
		list_threads(events, options->running);
	if (options->running && !events->set.threads.n)
		return error_set(err, -ESRCH, "process %d has ended", pid);
	if (choose_scope(events, options, &plan, err) < 0)
		return -EINVAL;
	events->presets_used = event_plan_presets(&plan);

	int rc = event_set_open(&events->set, &plan, sampling, err);

	if (rc < 0)
		return rc;
	events->tracepoints = tracepoints_open(&events->set, pid, sched, options->syscalls);
	describe_events(events);
	if (events->set.scope.kind != SCOPE_THREADS)
		find_family(events, pid);
	if (samples_kernel(events) && !(events->kernel_start = kallsyms_start()))
		event_set_note(
			&events->set, NOTE_INFO,
			mem_string("the kernel hides its addresses (kernel.kptr_restrict), so "
				   "its functions have no names"));
	*out = TAKE(events);
	return 0;
}

void events_close(struct events *events)
{
	if (!events)
		return;
	tracepoints_close(events->tracepoints);
	event_set_close(&events->set);
	perf_decoder_free(events->decoder);
	vec_each(process, &events->running)
		vec_free(&process->threads);
	vec_free(&events->running);
	family_free(events->family);
	thinning_free(&events->thinning);
	free(events->written);
	free(events->totals);
	free(events->presets_used);
	free(events);
}

const struct perf_event *events_opened(const struct events *events, size_t *count)
{
	*count = events->set.events.n;
	return events->written;
}

void events_tell_facts(const struct events *events,
		       void (*tell)(const char *key, const char *value, void *context),
		       void *context)
{
	const struct event_set *set = &events->set;
	CLEANUP(freep)
	char *offered = event_set_has_hardware(set) ? presets_offered(&set->cpus) : NULL;

	if (set->cpus.id_text)
		tell(FACT_CPU_ID, set->cpus.id_text, context);
	if (samples_kernel(events))
		tell(FACT_KERNEL_SAMPLES, events->kernel_start ? "named" : "unnamed", context);
	if (!offered)
		return;
	tell(FACT_PRESETS, offered, context);
	tell(FACT_PRESETS_USED, events->presets_used, context);
}

void events_start_pump(struct events *events)
{
	rings_start_pump(events->set.rings);
}

struct tracepoints *events_tracepoints(const struct events *events)
{
	return events ? events->tracepoints : NULL;
}

/* Replaces the sample's copy of the stack with a chain. Returns the bytes that adds to the record.
 */
static size_t add_chain(struct events *events, struct perf_item *item)
{
	struct plain_sample *plain = &events->sample;
	const struct perf_sample *sample = &item->sample;

	unwinder_add_chain(events->unwinder, item, UNWIND_REGISTERS);
	plain->chain_words = 0;
	for (size_t i = 0; i < sample->frames; i++) {
		if (i == 0 || i == sample->kernel_frames)
			plain->chain[plain->chain_words++] =
				i < sample->kernel_frames ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
		plain->chain[plain->chain_words++] = sample->chain[i];
	}
	/* perf would take these for addresses, so the record goes without. */
	if (events->runtimes)
		runtimes_add_frames(events->runtimes, &item->sample);
	/* In exec and exit a thread has no user stack. */
	events->reached[sample->reach] += !sample->kernel;
	return (1 + plain->chain_words) * sizeof(uint64_t);
}

/*
 * A counter's interrupt can come late, when the thread has entered the kernel. It counted user
 * code, so the sample belongs where the thread left that. Returns the record's new `misc`.
 */
static uint16_t undo_skid(struct perf_sample *sample, uint16_t misc)
{
	if (!sample->kernel || !sample->registers || sample->stack)
		return misc;
	memcpy(&sample->ip, sample->registers, sizeof(sample->ip));
	sample->kernel = false;
	return (misc & ~PERF_RECORD_MISC_CPUMODE_MASK) | PERF_RECORD_MISC_USER;
}

/* Samples hold them even where this user may not read them elsewhere. One frame stays, at 0. */
static void hide_kernel_addresses(struct perf_sample *sample)
{
	static const uint64_t nowhere;

	sample->ip = nowhere;
	sample->chain = &nowhere;
	sample->frames = sample->kernel_frames = MIN(sample->kernel_frames, 1);
}

/* Gives a sample the record that its written attr promises. */
static void make_plain(struct events *events, struct perf_item *item, uint16_t misc)
{
	const struct perf_event *event = &events->written[item->event];
	struct plain_sample *plain = &events->sample;
	size_t size = offsetof(struct plain_sample, chain_words);

	if (item->event != EVENTS_CLOCK)
		misc = undo_skid(&item->sample, misc);
	if (item->sample.kernel && !events->kernel_start)
		hide_kernel_addresses(&item->sample);
	item->sample.period *= events->set.events.at[item->event].weight;
	item->raw = plain;
	plain->id = event->ids[0];
	plain->ip = item->sample.ip;
	plain->pid = item->pid;
	plain->tid = item->tid;
	plain->time = item->time;
	plain->period = item->sample.period;
	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		size += add_chain(events, item);
	plain->header = (struct perf_event_header){ PERF_RECORD_SAMPLE, misc, size };
}

void events_keep_all(struct events *events)
{
	if (events)
		events->thins = false;
}

static bool is_left_out(struct events *events, struct perf_item *item, size_t ring)
{
	if (events->family && !family_admits(events->family, item, ring))
		return true;
	if (item->kind == PERF_KIND_EXIT)
		thinning_forget(&events->thinning, item->tid);
	return events->thins && item->kind == PERF_KIND_SAMPLE && item->event == EVENTS_CLOCK &&
	       !thinning_keep(&events->thinning, item);
}

static void take_record(const void *record, size_t ring, void *context)
{
	const struct perf_event_header *header = record;
	struct events *events = context;
	struct perf_item item;

	if (!perf_decode(events->decoder, record, &item) || item.kind == PERF_KIND_OTHER ||
	    is_left_out(events, &item, ring) ||
	    (events->admit && !events->admit(&item, events->context)))
		return;
	if (events->unwinder)
		unwinder_follow(events->unwinder, &item);
	if (item.kind == PERF_KIND_LOST)
		events->lost += item.lost.count;
	events->throttles += item.kind == PERF_KIND_THROTTLE && item.throttle.on;
	events->burden.births += item.kind == PERF_KIND_FORK;
	events->burden.switches += item.kind == PERF_KIND_SWITCH && item.context_switch.out;
	do {
		item.cpu = events->set.cpus.all.at[ring];
		if (item.kind == PERF_KIND_SAMPLE && !item.sample.payload)
			make_plain(events, &item, header->misc);
		events->take(&item, events->context);
	} while (perf_decode_derived(events->decoder, &item));
}

/* Readers of perf.data name the kernel's addresses by this map. It is no news to the recorder. */
static void map_kernel(struct events *events)
{
	struct synthetic_record record;
	struct perf_item item = { PERF_KIND_MAP, PERF_UNKNOWN,
				  .map = { .start = events->kernel_start,
					   .size = UINT64_MAX - events->kernel_start,
					   .offset = events->kernel_start,
					   .path = KALLSYMS_MAP KALLSYMS_START } };

	kallsyms_build_id(item.map.build_id);
	perf_synthesize(&item, events->written[EVENTS_CLOCK].ids[0], &record);
	item.kind = PERF_KIND_OTHER;
	events->take(&item, events->context);
	events->kernel_mapped = true;
}

void events_drain(struct events *events, uint64_t until_ns,
		  void (*take)(const struct perf_item *item, void *context), void *context)
{
	events->take = take;
	events->context = context;
	if (events->kernel_start && !events->kernel_mapped)
		map_kernel(events);
	rings_drain(events->set.rings, events->decoder, until_ns, take_record, events);
}

static void take_synthetic(struct perf_item *item, void *context)
{
	struct events *events = context;
	struct synthetic_record record;

	item->time = events->attached_ns;
	if (item->kind != PERF_KIND_EXIT)
		perf_synthesize(item, events->written[EVENTS_CLOCK].ids[0], &record);
	if (events->unwinder)
		unwinder_follow(events->unwinder, item);
	events->take(item, events->context);
}

/* The scheduler's tracepoints, which are the whole machine's, are switched by their governor. */
static void enable_all(struct events *events, bool on)
{
	vec_each(event, &events->set.events) {
		if (!event_counting(event)->attr.inherit)
			continue;
		if (on || event != events->set.events.at || events->set.sideband.n_fds)
			counter_enable(&event->counter, on);
		counter_enable(&event->tally, on);
	}
}

void events_attach(struct events *events, int64_t time_ns,
		   void (*take)(const struct perf_item *item, void *context), void *context)
{
	events->take = take;
	events->context = context;
	events->attached_ns = time_ns;
	counter_enable(&events->set.sideband, true);
	enable_all(events, true);
	vec_each(process, &events->running)
		running_describe(process->pid, &process->threads, take_synthetic, events);
}

void events_pause(struct events *events, bool paused)
{
	if (paused)
		enable_all(events, false);
	vec_each(event, &events->set.events) {
		struct counter_reading now =
			counter_read(event_counting(event), event_counting(event));

		if (!paused) {
			event->in_pauses.count += now.count - event->at_pause.count;
			event->in_pauses.running_ns += now.running_ns - event->at_pause.running_ns;
		}
		event->at_pause = now;
	}
	if (!paused)
		enable_all(events, true);
	tracepoints_hold(events->tracepoints, paused);
}

static void note_reach(struct events *events)
{
	const uint64_t *reached = events->reached;
	uint32_t copied = events->set.ring_plan.stack_size;

	/* Reports mark each stack that is cut. This adds only what would lengthen them. */
	if (events->verbose ? reached[STACK_ROOTED] || reached[STACK_STITCHED] || reached[STACK_CUT]
			    : copied < STACK_COPY_SIZE && reached[STACK_CUT])
		event_set_note(
			&events->set, NOTE_INFO,
			mem_format("of the samples' stacks, %ju are whole, %ju stitched and %ju "
				   "cut; each had a copy of %u bytes%s",
				   (uintmax_t)reached[STACK_ROOTED],
				   (uintmax_t)reached[STACK_STITCHED],
				   (uintmax_t)reached[STACK_CUT], copied,
				   copied < STACK_COPY_SIZE
					   ? ", which a higher ulimit -l or a lower -F lengthens"
					   : ""));
}

struct events_summary events_finish(struct events *events)
{
	struct event_set *set = &events->set;
	uint64_t lost = 0;
	size_t totals = 0;

	events->totals = mem_zeroed(set->events.n, sizeof(*events->totals));
	vec_each(event, &set->events) {
		if (event->counter.attr.type == PERF_TYPE_TRACEPOINT)
			lost += counter_read(&event->counter, &event->counter).lost;
		else
			lost += event_total_read(set, event - set->events.at,
						 &events->totals[totals++]);
	}
	event_set_note_unwatched(set, events->family);
	event_set_note_burden(set, events->burden);
	note_reach(events);
	if (events->thinning.left_out && events->verbose)
		event_set_note(
			set, NOTE_INFO,
			mem_format("%ju samples of long threads were left out, and those kept "
				   "weigh more; -F keeps all",
				   (uintmax_t)events->thinning.left_out));
	if (events->throttles)
		event_set_note(set, NOTE_WARNING,
			       mem_format("the kernel paused sampling %ju times because it was too "
					  "frequent, so samples are missing; lower -F",
					  (uintmax_t)events->throttles));
	return (struct events_summary){ events->totals, totals, set->notes.at, set->notes.n,
					MAX(lost, events->lost) };
}
