/* What MPI's ranks sent each other, and who kept whom waiting. */
#include "lib/analysis/flows/messages.h"

#include <inttypes.h>

#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/sections/finding_words.h"
#include "report/sections/findings.h"
#include "report/sections/parts.h"
#include "report/sections/paths.h"

static const struct column pair_columns[] = {
	{ .key = "from", .title = "From", .unit = UNIT_ID },
	{ .key = "to", .title = "To", .unit = UNIT_ID },
	{ .key = "count", .title = "Messages", .unit = UNIT_COUNT },
	{ .key = "bytes", .title = "Bytes", .unit = UNIT_COUNT },
	{ .key = "late_sender_ns", .title = "Sent late", .unit = UNIT_NS },
	{ .key = "late_receiver_ns", .title = "Taken late", .unit = UNIT_NS },
	{ 0 },
};

static const struct column call_columns[] = {
	{ .key = "function", .title = "Waiting call", .unit = UNIT_NAME },
	{ .key = "where", .title = "Line", .unit = UNIT_NAME },
	{ .key = "within", .title = "In", .unit = UNIT_SYMBOL, .flags = COLUMN_BLANK },
	{ .key = "collective", .unit = UNIT_FLAG },
	{ .key = "count", .title = "Count", .unit = UNIT_COUNT, .spare = 2 },
	{ .key = "total_ns", .title = "Total", .unit = UNIT_NS, .spare = 1 },
	{ .key = "late_ns", .title = "Late", .unit = UNIT_NS },
	{ .key = "late_rank", .title = "Rank", .unit = UNIT_ID },
	{ .key = "blame.function", .title = "Was in", .unit = UNIT_SYMBOL },
	{ .key = "blame.component", .unit = UNIT_NAME },
	{ 0 },
};

static const char *component_of(const struct culprit *culprit)
{
	return culprit->work   ? culprit->work->component->name
	       : culprit->wait ? culprit->wait->callee->name
			       : NULL;
}

static const char *function_of(const struct culprit *culprit)
{
	return culprit->work                          ? culprit->work->function
	       : culprit->wait && culprit->wait->edge ? culprit->wait->edge->symbol
						      : NULL;
}

static void table_lateness(struct table *table, const char *key, struct lateness late)
{
	table_guess(table, key, late.ns, late.estimated_ns > NOTABLE_SHARE * late.ns);
}

static void add_pairs(struct page *page, const struct messages *messages)
{
	struct table *table = page_table(page, "messages", pair_columns);

	table->shown = ROWS_FEW;
	profile_each(pair, &messages->pairs) {
		table_row(table);
		table_number(table, "from", (double)pair->from);
		table_number(table, "to", (double)pair->to);
		table_number(table, "count", pair->count);
		table_number(table, "bytes", pair->bytes);
		table_lateness(table, "late_sender_ns", pair->late);
		table_lateness(table, "late_receiver_ns", pair->late_receiver);
	}
}

static void add_calls(struct page *page, const struct messages *messages)
{
	struct table *table = page_table(page, "waiting_calls", call_columns);

	table_extend(table, path_columns);
	table->shown = ROWS_FEW;
	profile_each(call, &messages->calls) {
		const struct culprit *culprit = &call->culprit;

		table_row(table);
		table_text(table, "function", call->origin.name);
		table_text(table, "within", origin_within(&call->origin));
		table_number(table, "collective", call->collective);
		table_number(table, "count", call->count);
		table_number(table, "total_ns", call->total_ns);
		table_lateness(table, "late_ns", call->late);
		table_number(table, "late_rank",
			     culprit->rank_share > 0 ? (double)culprit->rank : NAN);
		table_text(table, "blame.function", function_of(culprit));
		table_text(table, "blame.component", component_of(culprit));
		table_path(table, &call->origin.path);
	}
}

static bool awaits_receivers(const struct awaited *call)
{
	return 2 * call->for_receivers_ns > call->late.ns;
}

static char *call_words(const struct origin *origin)
{
	const struct spot *own = path_own_spot(&origin->path);
	const char *within = origin_within(origin);
	CLEANUP(freep) char *place = own ? spot_place(own) : NULL;
	CLEANUP(freep) char *caller = within ? symbol_in_sentence(within) : NULL;

	if (!place && !caller)
		return mem_string(origin->name);
	return mem_format("%s %s %s", origin->name, place ? "at" : "in", place ?: caller);
}

static char *lateness_words(const struct awaited *call)
{
	const struct culprit *culprit = &call->culprit;
	CLEANUP(freep) char *waiter = call_words(&call->origin);
	CLEANUP(freep)
	char *ranks = call->ranks > 1 ? mem_format(" over %zu ranks", call->ranks) : NULL;
	char *text = mem_format("%s waits %s%s for late %s", waiter, format_ns(call->late.ns).text,
				ranks ?: "",
				call->collective         ? "arrivals"
				: awaits_receivers(call) ? "receivers"
							 : "senders");

	if (culprit->rank_share > 0)
		words_append(&text, ", ", "%s of it for rank %" PRId64,
			     format_share(culprit->rank_share).text, culprit->rank);
	if (component_of(culprit)) {
		CLEANUP(freep)
		char *name = symbol_in_sentence(function_of(culprit) ?: component_of(culprit));

		words_append(&text, "; ", "the late rank %s %s for %s of that time",
			     culprit->work ? "runs" : "waits in", name,
			     format_share(culprit->share).text);
	}
	if (culprit->preempted_share > CROWDED_SHARE)
		words_append(&text, "; ", "it has no CPU for %s",
			     format_share(culprit->preempted_share).text);
	return text;
}

/* Ranks wait side by side, so the effect is one rank's part. The source is the late rank's. */
static void add_findings(const struct request *request, struct page *page,
			 const struct messages *messages, const struct profile *profile)
{
	CLEANUP(findings_free) finding_list findings = { 0 };

	profile_each(call, &messages->calls) {
		const struct edge *edge = call->origin.site->edge;
		const struct culprit *culprit = &call->culprit;

		if (!(call->most_late_ns > EFFECT_MIN * recorded_ns(profile)))
			continue;

		struct finding *finding =
			findings_add(&findings, CAUSE_IMBALANCE, call->origin.site->callee->name,
				     call->origin.name, edge ? edge->caller->name : NULL);

		finding->reason =
			awaits_receivers(call) ? REASON_LATE_RECEIVER : REASON_LATE_SENDER;
		finding->wall_ns = call->most_late_ns;
		finding->lacks_cpu = 2 * culprit->preempted_share > 1;
		finding->text = lateness_words(call);
		if (component_of(culprit))
			finding_blame(finding, component_of(culprit), function_of(culprit));
		vec_each(spot, path_own_spot(&culprit->path) ? &culprit->path : &call->origin.path)
			*vec_add(&finding->path) = *spot;
	}
	findings_rank(&findings);
	page_findings(page, &findings, request)->json_only = true;
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(messages_release) struct messages messages = { 0 };
	struct study study = { 0 };
	int rc = request_study(request, &study, err);

	if (rc < 0)
		return rc;
	messages_analyse(&messages, study.history);
	page_introduce(page, study.profile);
	add_findings(request, page, &messages, study.profile);
	add_pairs(page, &messages);
	add_calls(page, &messages);
	if (!messages.pairs.n && !messages.calls.n)
		page_add(page, SECTION_SENTENCE, "No message or collective of MPI was recorded.");
	else
		page_add(page, SECTION_SENTENCE,
			 "Late is the time in a call before the other rank sent, asked or came.");
	if (messages.folded > 0)
		page_add(page, SECTION_NOTE,
			 "%s of them came too fast to keep singly. Their counts and bytes are "
			 "exact, "
			 "and their lateness is estimated (~) from a sample.",
			 format_share(messages.folded).text);
	return 0;
}

const struct view messages_view = {
	.flag = { .name = "messages", .help = "MPI's messages, and who keeps whom waiting" },
	.comparable = true,
	.build = build,
};
