#include "sampler/requests/spans.h"

#include <inttypes.h>

#include "lib/base/util.h"
#include "sampler/arena/block.h"
#include "sampler/cli/options.h"
#include "sampler/output/pausing.h"
#include "sampler/requests/trail.h"

/* Until a run has written so many records of focused calls, it keeps every one. */
#define FOCUS_RECORDS 4000000
/* A thread that has no request is taken to get its next from a wait among its first calls. */
#define FETCHING_ENTRIES 16

enum leg_state {
	LEG_IDLE,    /* since its last mark, or its birth */
	LEG_IN_SPAN, /* of --request */
	LEG_WITH_ID,
};

struct focused {
	struct detail detail;
	uint32_t dropped;
	struct arena_log_entry reading; /* at its entry; of kind 0 if there was none */
};

/* A traced thread. */
struct tracer {
	struct detail leg;
	enum leg_state state;
	uint64_t id, fetched;
	int64_t overhead_ns;          /* the shim's, in the leg that the next mark ends */
	uint32_t iterations, dropped; /* the shim's counts, at the last mark of a request */

	VEC(struct focused) focused; /* the first `depth` are in progress */
	size_t depth;
	struct arena_log_entry last_call, reading;
};

static void tracer_free(struct tracer *tracer)
{
	detail_release(&tracer->leg);
	vec_each(focused, &tracer->focused)
		detail_release(&focused->detail);
	vec_free(&tracer->focused);
	free(tracer);
}

static void set_times(struct record_span *span, const struct run *run, uint64_t start, uint64_t end)
{
	span->start_ns = timebase_ns_at(run->time, start);
	span->duration_ns = end > start ? timebase_span(run->time, (int64_t)(end - start)) : 0;
}

void spans_end_request(struct run *run, struct record_span span, uint64_t start, uint64_t end,
		       struct detail *const *legs, size_t count)
{
	struct spans *spans = &run->spans;

	set_times(&span, run, start, end);
	if (!pausing_covers(run, span.start_ns))
		return;
	span.overhead_ns = span.duration_ns - without_overhead(span.duration_ns, span.overhead_ns);

	struct iteration *iteration = vec_add(&spans->iterations.list);

	*iteration = (struct iteration){ .thread = span.thread,
					 .start_ns = span.start_ns,
					 .end_ns = span.start_ns + span.duration_ns,
					 .overhead_ns = span.overhead_ns,
					 .site = span.site,
					 .missed = spans->missed_lately };
	spans->missed += spans->missed_lately;
	spans->missed_lately = 0;
	if (count)
		span.weight =
			lottery_draw(&spans->request_lottery, iteration->end_ns, span.duration_ns);
	if (span.weight)
		iteration->kept = &kept_add(&spans->requests, run, &span, start, legs, count)->span;
}

static void end_own_request(struct tracer *tracer, struct run *run, uint32_t site)
{
	struct detail *leg = &tracer->leg;

	spans_end_request(run,
			  (struct record_span){ .thread = leg->thread,
						.site = site,
						.overhead_ns = tracer->overhead_ns },
			  leg->start, leg->end, &leg, !leg->damaged);
}

static void hand_over(struct block *block, struct run *run, uint64_t id, enum leg_claim claim,
		      bool ends)
{
	struct detail *leg = &block->tracer->leg;
	struct handoff handoff = { .pid = block->pid,
				   .thread = block->thread,
				   .id = id,
				   .time = leg->end,
				   .ends = ends,
				   .claim = claim,
				   .overhead_ns = block->tracer->overhead_ns };

	if (claim) {
		handoff.leg = *leg;
		*leg = (struct detail){ .end = leg->end };
	}
	handoffs_add(&run->spans.handoffs, &handoff);
}

static void take_id_mark(struct block *block, struct run *run, enum mark mark, uint64_t id)
{
	struct tracer *tracer = block->tracer;
	bool had_one = tracer->state == LEG_WITH_ID, ends = mark == MARK_END_ID;
	bool lets_go = had_one && tracer->id == id && (ends || mark == MARK_SUSPEND);

	run->spans.has_ids = true;
	if (had_one)
		hand_over(block, run, tracer->id, lets_go ? LEG_STATED : LEG_LAPSED,
			  ends && lets_go);
	if (ends && !lets_go)
		hand_over(block, run, id, had_one ? LEG_NONE : LEG_IMPLIED, true);
	if (mark == MARK_BEGIN_ID)
		handoffs_add(&run->spans.handoffs, &(struct handoff){ .pid = block->pid,
								      .id = id,
								      .time = tracer->leg.end,
								      .begins = true });
	if (mark == MARK_BEGIN_ID || mark == MARK_RESUME) {
		tracer->state = LEG_WITH_ID;
		tracer->id = id;
	} else if (lets_go) {
		tracer->state = LEG_IDLE;
	}
}

static void take_request_mark(struct block *block, struct run *run,
			      const struct arena_log_entry *entry)
{
	struct tracer *tracer = block->tracer;
	enum mark mark = (uint32_t)entry->start;
	uint32_t dropped = entry->start >> 32;
	uint32_t missed = entry->site - tracer->iterations - mark_ends_iteration(mark);

	if (!run->spans.marked)
		run->spans.iterations.next_index = 0;
	run->spans.marked = true;
	run->spans.iterations.kind = mark == MARK_PROGRESS ? ITERATION_PROGRESS : ITERATION_REQUEST;
	tracer->leg.end = entry->end;
	tracer->leg.damaged |= dropped != tracer->dropped;
	run->spans.missed_lately += missed;
	if (mark == MARK_BEGIN) {
		run->spans.lapsed += tracer->state == LEG_IN_SPAN && !missed;
		tracer->state = LEG_IN_SPAN;
	} else if (mark == MARK_END || (mark == MARK_PROGRESS && !run->spans.has_ids)) {
		if (!missed && (mark == MARK_PROGRESS || tracer->state == LEG_IN_SPAN))
			end_own_request(tracer, run,
					catalog_site(run->catalog, (uint32_t)entry->object));
		else
			run->spans.missed_lately++; /* its beginning was lost */
		tracer->state = LEG_IDLE;
	} else {
		take_id_mark(block, run, mark, entry->object);
	}
	tracer->iterations = entry->site;
	tracer->dropped = dropped;
	tracer->fetched = 0;
	tracer->overhead_ns = 0;
	detail_begin(&tracer->leg, block->thread, entry->end);
}

static void begin_focus(struct tracer *tracer, int64_t thread, const struct arena_log_entry *entry)
{
	tracer->depth = entry->object < tracer->depth ? entry->object : tracer->depth;
	if (tracer->depth == MAX_FOCUSED)
		return;
	if (tracer->depth == tracer->focused.n)
		vec_add(&tracer->focused);
	struct focused *focused = &tracer->focused.at[tracer->depth++];

	detail_begin(&focused->detail, thread, entry->end);
	focused->dropped = entry->start >> 32;
	focused->reading.kind = 0;
}

static void set_counts(struct record_span *span, const struct arena_log_entry *before,
		       const struct arena_log_entry *after, uint64_t end)
{
	if (!before->kind || after->end < end || before->site != after->site)
		return;
	span->flags |= SPAN_COUNTED;
	span->instructions = (int64_t)(after->start - before->start);
	span->cycles = (int64_t)(after->object - before->object);
}

static void end_focus(struct tracer *tracer, struct run *run, const struct arena_log_entry *entry)
{
	struct spans *spans = &run->spans;
	const struct arena_log_entry *call = &tracer->last_call;
	struct focused *focused = tracer->depth ? &tracer->focused.at[--tracer->depth] : NULL;
	struct record_span span = { .site = catalog_site(run->catalog, call->site),
				    .flags = SPAN_FOCUS,
				    .weight = 1 };

	if (!focused || call->end != entry->end || !catalog_is_call(run->catalog, span.site))
		return;
	bool whole = focused->dropped == entry->start >> 32;

	span.thread = focused->detail.thread;
	set_times(&span, run, call->start, call->end);
	if (!pausing_covers(run, span.start_ns))
		return;
	if (whole)
		set_counts(&span, &focused->reading, &tracer->reading, call->end);
	span.index = spans->focus_calls++;
	if (spans->focus_records >= FOCUS_RECORDS) {
		spans->focus_sampled = true;
		span.weight = lottery_draw(&spans->focus_lottery, span.start_ns, span.duration_ns);
	}
	if (!span.weight)
		return;
	const struct kept *kept = kept_add(&spans->focused, run, &span, call->start,
					   &(struct detail *){ &focused->detail }, whole);

	spans->focus_records += (int64_t)(1 + kept->rows.n + kept->steps.n);
}

/* Its start cannot be moved once it is folded, so it is moved to the likeliest place before. */
static void add_to_idle_leg(struct tracer *tracer, struct run *run,
			    const struct arena_log_entry *entry)
{
	struct detail *leg = &tracer->leg;

	if (entry->kind == LOG_CALL && (entry->object & FRAME_WAIT) && !leg->folded &&
	    leg->pending.n < FETCHING_ENTRIES)
		tracer->fetched = entry->end;
	if (run->spans.has_ids && detail_is_full(leg) && !leg->folded)
		detail_clip(leg, tracer->fetched);
	detail_add(leg, run, entry);
}

static void add_entry(struct tracer *tracer, struct run *run, const struct arena_log_entry *entry)
{
	if (tracer->state != LEG_IDLE)
		detail_add(&tracer->leg, run, entry);
	else if (!(run->arena->settings.flags & ARENA_NAMED_REQUESTS))
		add_to_idle_leg(tracer, run, entry);
	for (size_t i = 0; i < tracer->depth && entry->kind != LOG_OPEN_CALL; i++)
		detail_add(&tracer->focused.at[i].detail, run, entry);
}

static void take_mark(struct block *block, struct run *run, const struct arena_log_entry *entry)
{
	struct tracer *tracer = block->tracer;
	enum mark mark = (uint32_t)entry->start;
	bool was_in_span = tracer->state == LEG_IN_SPAN;
	int64_t depth_before = (int64_t)tracer->depth;

	if (mark == MARK_FOCUS_BEGIN)
		begin_focus(tracer, block->thread, entry);
	else if (mark == MARK_FOCUS_END)
		end_focus(tracer, run, entry);
	else if (mark < MARK_FOCUS_BEGIN)
		take_request_mark(block, run, entry);
	run->spans.open_requests += (tracer->state == LEG_IN_SPAN) - was_in_span;
	run->spans.open_focused += (int64_t)tracer->depth - depth_before;
}

void spans_take(struct block *block, struct run *run, const struct arena_log_entry *entry)
{
	if (!block->tracer) {
		block->tracer = NEW(struct tracer);
		detail_begin(&block->tracer->leg, block->thread, block->shared->born);
	}
	struct tracer *tracer = block->tracer;

	if (entry->kind == LOG_MARK) {
		take_mark(block, run, entry);
	} else if (entry->kind == LOG_OVERHEAD) {
		tracer->overhead_ns = timebase_span(run->time, (int64_t)entry->start);
	} else if (entry->kind == LOG_COUNTERS) {
		if (entry->end)
			tracer->reading = *entry;
		else if (tracer->depth)
			tracer->focused.at[tracer->depth - 1].reading = *entry;
	} else if (entry->kind < LOG_COUNTERS) {
		if (entry->kind == LOG_CALL && tracer->depth)
			tracer->last_call = *entry;
		add_entry(tracer, run, entry);
	}
}

void spans_off_cpu(struct block *block, struct run *run, const struct record_wait *off)
{
	uint64_t start = timebase_cycles_at(run->time, off->start_ns);
	const struct arena_log_entry entry = {
		.kind = off->kind == WAIT_PREEMPTED ? LOG_PREEMPTED : LOG_BLOCKED,
		.site = (uint32_t)off->site,
		.start = start,
		.end = start + timebase_cycles_in(run->time, off->duration_ns)
	};

	if (block->tracer)
		add_entry(block->tracer, run, &entry);
	if (block->trail && !run->spans.marked)
		*vec_add(&block->trail->entries) = entry;
}

void spans_context(struct block *block, struct run *run, struct arena_log_entry entry)
{
	entry.kind = LOG_CONTEXT;
	entry.site = catalog_site(run->catalog, entry.site);
	if (entry.site && !run->spans.marked)
		*vec_add(&block->trail->entries) = entry;
}

void spans_forget(struct block *block)
{
	if (block->tracer)
		tracer_free(block->tracer);
	if (block->trail)
		block->trail->orphaned = true;
}

void spans_write(struct run *run, int64_t end_ns)
{
	struct spans *spans = &run->spans;

	handoffs_settle(&spans->handoffs, run, timebase_cycles_at(run->time, end_ns));
	inferred_settle(run, timebase_cycles_at(run->time, end_ns));
	iterations_write(&spans->iterations, run->stream);
	kept_write(&spans->requests, run);
	kept_write(&spans->focused, run);
}

static void note_unmatched(struct run *run, const char *what, const char *flag)
{
	notes_add(run->notes, NOTE_WARNING,
		  "no %s: %s must name a function that one object calls in another, as "
		  "scaler-report --calls lists them, or a region of scaler.h",
		  what, flag);
}

/* One that hangs is the slowest of all, so it must not drop out of the tail unsaid. */
static void note_unfinished(struct run *run, int64_t count, const char *what)
{
	if (count)
		notes_add(run->notes, NOTE_WARNING,
			  "%" PRId64 " %s%s did not end while recorded, so the percentiles and the "
			  "maximum leave %s out",
			  count, what, count > 1 ? "s" : "", count > 1 ? "them" : "it");
}

void spans_finish(struct run *run, const struct options *options)
{
	struct spans *spans = &run->spans;

	note_unfinished(run, spans->open_requests + handoffs_unfinished(&spans->handoffs),
			"request");
	note_unfinished(run, spans->open_focused, "focused call");
	if (spans->missed + spans->missed_lately)
		notes_add(run->notes, NOTE_WARNING,
			  "the recorder fell behind: %" PRId64 " iterations have no times",
			  spans->missed + spans->missed_lately);
	if (spans->handoffs.unmatched)
		notes_add(run->notes, NOTE_WARNING,
			  "%" PRId64 " calls of scaler_request_end matched no open request",
			  spans->handoffs.unmatched);
	if (spans->lapsed)
		notes_add(run->notes, NOTE_WARNING,
			  "%" PRId64 " spans met no END before their thread was back in its event "
			  "loop, and are not counted as requests",
			  spans->lapsed);
	if (spans->focus_sampled)
		notes_add(run->notes, NOTE_INFO,
			  "there were very many focused calls, so of the later ones a weighted "
			  "sample "
			  "was kept");
	if ((options->request.n || options->progress.n) &&
	    !(spans->marked && spans->iterations.next_index))
		note_unmatched(run, options->request.n ? "request ended" : "iteration ended",
			       options->request.n ? "--request" : "--progress");
	if (options->focus.n && !spans->focus_calls)
		note_unmatched(run, "focused call returned", "--focus");
	handoffs_release(&spans->handoffs);
	inferred_release(&spans->inferrer);
	vec_free(&spans->iterations.list);
	vec_free(&spans->requests);
	vec_free(&spans->focused);
}
