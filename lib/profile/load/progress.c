/*
 * --progress marks every call of a function, and start-up code and loggers call it too. The marks
 * of one calling function end iterations: the one that the user named, or else the one that marks
 * most like a loop. This takes the other marks out again, once all are known.
 */
#include <fnmatch.h>
#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/load/loader.h"

/* One function's calls of one marked function. */
struct caller {
	const struct site *site; /* any of its own */
	double marks;
	double last_ns, gap_ns; /* its last mark, and the time since the one before */
	double steady_ns;       /* the sum of its gaps, each cut to the length of the one before */
};

/* What is kept for each site. */
struct source {
	struct caller *caller;
	double marks;
	int64_t last_ns;
	bool chosen;
};

/* An iteration that foreign marks have cut into pieces, as far as it has come. */
struct pieces {
	bool in_loop; /* its thread is past start-up */
	int64_t start_ns, total_ns;
	int64_t longest_ns, weight; /* of its longest piece; the weight is 0 if that was not kept */
	bool partial;
	struct span span;  /* the rows and steps of those that were kept */
	struct span *room; /* where one of those was */
};

struct sifting {
	struct loader *loader;
	struct timeline *timeline;
	struct index *sources, *callers, *leaders, *threads;
	VEC(struct source *) all_sources;
	VEC(struct pieces *) all_pieces;
	int64_t first_ns; /* when the first iteration ended */
	size_t next_span;
	int64_t dropped;
};

static const struct function *calling_function(const struct site *site)
{
	return site->location ? site->location->function : site->edge->caller->unknown;
}

/* NULL for a mark that has no site: that of scaler.h, or of a group with several. */
static struct source *source_of(struct sifting *sifting, int64_t site_id)
{
	const struct site *site = site_id ? loader_site(sifting->loader, site_id) : NULL;

	if (!site || !site->edge)
		return NULL;

	void **slot = index_slot(&sifting->sources, &site_id, sizeof(site_id));

	if (!*slot) {
		void **caller =
			index_pair_slot(&sifting->callers, site->edge, calling_function(site));
		struct source *source = *slot = *vec_add(&sifting->all_sources) =
			NEW(struct source);

		source->caller = *caller = *caller ?: NEW(struct caller);
		source->caller->site = site;
	}
	return *slot;
}

static void count_marks(struct sifting *sifting)
{
	vec_each(iteration, &sifting->timeline->iterations) {
		const struct record_iteration *record = &iteration->record;
		struct source *source = source_of(sifting, record->site);

		if (!source)
			continue;

		struct caller *caller = source->caller;
		double gap_ns = caller->marks > 0 ? (double)record->end_ns - caller->last_ns : 0;

		caller->steady_ns += fmin(gap_ns, caller->gap_ns);
		caller->gap_ns = gap_ns;
		caller->last_ns = (double)record->end_ns;
		caller->marks += (double)record->count;
		source->marks += (double)record->count;
		source->last_ns = record->end_ns;
	}
}

/* A loop marks often and steadily. Bursts are often but not steady; a periodic log, the reverse. */
static double loop_score(const struct caller *caller)
{
	return caller->marks * caller->steady_ns;
}

/* A glob may mark several functions, and each has a caller of its own. */
static struct caller **leader_of(struct sifting *sifting, const struct caller *caller)
{
	const char *symbol = caller->site->edge->symbol;

	return (struct caller **)index_slot(&sifting->leaders, symbol, strlen(symbol));
}

/* Where no caller repeats, there is no loop to tell the rest from. */
static bool is_chosen(struct sifting *sifting, const struct caller *caller, const char *named)
{
	const struct caller *leader = *leader_of(sifting, caller);

	if (named)
		return fnmatch(named, calling_function(caller->site)->name, 0) == 0;
	return !leader || leader == caller || leader->marks < 2;
}

static void choose_callers(struct sifting *sifting, const char *named)
{
	profile_each(source, &sifting->all_sources) {
		struct caller *caller = source->caller, **leader = leader_of(sifting, caller);

		if (!*leader || (COMPARE(loop_score(caller), loop_score(*leader))
					 ?: COMPARE(caller->marks, (*leader)->marks)) > 0)
			*leader = caller;
	}
	profile_each(source, &sifting->all_sources)
		source->chosen = is_chosen(sifting, source->caller, named);
}

/* The function that holds the loop may print a line before it, and one after: each only once. */
static void trim_end(struct sifting *sifting, bool from_back)
{
	const struct timeline *timeline = sifting->timeline;
	size_t count = timeline->iterations.n;
	VEC(struct source *) lone = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct source *source = source_of(
			sifting,
			timeline->iterations.at[from_back ? count - 1 - i : i].record.site);

		if (source && !source->chosen)
			continue;
		if (source && source->marks == 1) {
			*vec_add(&lone) = source;
			continue;
		}
		profile_each(outside, &lone)
			outside->chosen = false;
		break;
	}
	vec_free(&lone);
}

static struct pieces *pieces_of(struct sifting *sifting, const struct thread *thread)
{
	void **slot = index_pair_slot(&sifting->threads, thread, sifting);

	return *slot = *slot ?: (*vec_add(&sifting->all_pieces) = NEW(struct pieces));
}

static void discard(struct span *span)
{
	if (!span)
		return;
	span_release(span);
	span->thread = NULL;
}

static void add_piece(struct pieces *pieces, const struct record_iteration *record,
		      struct span *span)
{
	if (!pieces->total_ns)
		pieces->start_ns = record->start_ns;
	pieces->total_ns = add_saturating(pieces->total_ns, MAX(record->total_ns, 1));
	if (record->total_ns >= pieces->longest_ns) {
		pieces->longest_ns = record->total_ns;
		pieces->weight = span ? span->record.weight : 0;
	}
	pieces->partial |= !span || (span->record.flags & SPAN_THINNED);
	if (!span)
		return;
	pieces->room = span;
	vec_each(row, &span->rows)
		*vec_add(&pieces->span.rows) = *row;
	if (!pieces->span.steps.n)
		vec_add(&pieces->span.steps); /* for the one leg */
	vec_each(step, &span->steps)
		if (step->kind != STEP_LEG)
			*vec_add(&pieces->span.steps) = *step;
}

/* Spans were drawn by their duration, so the whole is kept as its longest piece was. */
static void join_pieces(struct pieces *pieces, struct iteration *iteration)
{
	struct record_iteration *record = &iteration->record;

	record->start_ns = pieces->start_ns;
	record->total_ns = record->max_ns = pieces->total_ns;
	if (pieces->weight) {
		pieces->span.steps.at[0] = (struct span_step){ iteration->thread, NULL, STEP_LEG,
							       record->start_ns, record->end_ns };
		pieces->span.thread = iteration->thread;
		pieces->span.record =
			(struct record_span){ .thread = record->thread,
					      .flags = pieces->partial ? SPAN_THINNED : 0,
					      .index = record->index,
					      .weight = pieces->weight,
					      .start_ns = record->start_ns,
					      .duration_ns = record->total_ns };
		*pieces->room = pieces->span;
	} else {
		span_release(&pieces->span);
	}
	*pieces = (struct pieces){ 0 };
}

/* Both lists are in the order of their indices. Spans before this one's have no single record. */
static struct span *take_span(struct sifting *sifting, int64_t index)
{
	while (sifting->next_span < sifting->timeline->spans.n) {
		struct span *span = &sifting->timeline->spans.at[sifting->next_span];
		bool is_request = !(span->record.flags & SPAN_FOCUS);
		bool found = is_request && span->record.index == index;

		if (is_request && span->record.index > index)
			break;
		sifting->next_span++;
		if (is_request)
			span->record.index = add_saturating(span->record.index, -sifting->dropped);
		if (found)
			return span;
	}
	return NULL;
}

/* Returns whether it ends an iteration. */
static bool sift(struct sifting *sifting, struct iteration *iteration)
{
	struct record_iteration *record = &iteration->record;
	const struct source *source = source_of(sifting, record->site);
	bool single = record->count == 1 && iteration->thread;
	struct span *span = single ? take_span(sifting, record->index) : NULL;
	struct pieces *pieces = pieces_of(sifting, iteration->thread);
	bool foreign = single && source && !source->chosen;

	/* A site that marks within later iterations does so within the first too. */
	pieces->in_loop |= foreign && source->last_ns > sifting->first_ns;
	record->index = add_saturating(record->index, -sifting->dropped);
	if (single && (foreign ? pieces->in_loop : pieces->total_ns > 0)) {
		add_piece(pieces, record, span);
		discard(span);
		if (!foreign)
			join_pieces(pieces, iteration);
	} else if (foreign) {
		discard(span);
	}
	pieces->in_loop |= !foreign;
	sifting->dropped += foreign;
	return !foreign;
}

static int by_index(const void *first, const void *second)
{
	const struct record_span *a = &((const struct span *)first)->record;
	const struct record_span *b = &((const struct span *)second)->record;

	return COMPARE(a->index, b->index) ?: COMPARE(a->flags, b->flags);
}

static void sift_all(struct sifting *sifting)
{
	struct timeline *timeline = sifting->timeline;
	size_t kept = 0;

	sifting->first_ns = INT64_MAX;
	vec_each(iteration, &timeline->iterations) {
		const struct source *source = source_of(sifting, iteration->record.site);

		if (!source || source->chosen)
			sifting->first_ns = MIN(sifting->first_ns, iteration->record.end_ns);
	}
	vec_sort(&timeline->spans, by_index);
	vec_each(iteration, &timeline->iterations)
		if (sift(sifting, iteration))
			timeline->iterations.at[kept++] = *iteration;
	timeline->iterations.n = kept;
	take_span(sifting, INT64_MAX);
	kept = 0;
	vec_each(span, &timeline->spans)
		if (span->thread)
			timeline->spans.at[kept++] = *span;
	timeline->spans.n = kept;
}

/* Iterations keep their numbers when a range is chosen. Returns whether any mark is foreign. */
static bool count_earlier(struct sifting *sifting, const char *named)
{
	bool any = false;

	vec_each(earlier, &sifting->loader->earlier_marks) {
		const struct source *source = source_of(sifting, earlier->site);

		if (source && (source->marks ? !source->chosen
					     : !is_chosen(sifting, source->caller, named) ||
						       (!named && earlier->count == 1)))
			sifting->dropped = add_saturating(sifting->dropped, earlier->count);
	}
	profile_each(source, &sifting->all_sources)
		any |= source->marks && !source->chosen;
	return any || sifting->dropped;
}

static void tell_choice(struct sifting *sifting, const char *named)
{
	struct profile *profile = sifting->loader->profile;

	if (named && !sifting->timeline->iterations.n)
		profile_note(profile, NOTE_WARNING,
			     "no iteration ended: no function called %s made the marked call",
			     named);
	profile_each(source, &sifting->all_sources) {
		const struct caller *leader = *leader_of(sifting, source->caller);

		if (!named && leader && source->marks && !source->chosen)
			profile_note(profile, NOTE_WARNING,
				     "only the loop's calls of %s, from %s:%s, end iterations; "
				     "--progress FUNC@CALLER chooses others",
				     leader->site->edge->symbol, leader->site->edge->caller->name,
				     calling_function(leader->site)->name);
	}
}

void progress_pass_over(struct loader *loader, const struct record_iteration *record)
{
	if (record->count != 1 || record->end_ns >= loader->run->from_ns ||
	    !loader_site(loader, record->site))
		return;
	vec_each(earlier, &loader->earlier_marks) {
		if (earlier->site == record->site) {
			earlier->count++;
			return;
		}
	}
	*vec_add(&loader->earlier_marks) = (struct earlier_marks){ record->site, 1 };
}

void progress_end_run(struct loader *loader)
{
	struct sifting sifting = { .loader = loader, .timeline = loader->run->timeline };
	const char *named = profile_fact(loader->profile, FACT_PROGRESS_CALLER);

	if (sifting.timeline->iterations.n) {
		count_marks(&sifting);
		choose_callers(&sifting, named);
		if (!named) {
			trim_end(&sifting, false);
			trim_end(&sifting, true);
		}
		if (count_earlier(&sifting, named)) {
			sift_all(&sifting);
			tell_choice(&sifting, named);
		}
	}
	profile_each(pieces, &sifting.all_pieces)
		span_release(&pieces->span);
	vec_free(&sifting.all_pieces);
	vec_free(&sifting.all_sources);
	index_free(&sifting.threads, free);
	index_free(&sifting.sources, free);
	index_free(&sifting.callers, free);
	index_free(&sifting.leaders, NULL);
	loader->earlier_marks.n = 0;
}
