#include "report/sections/work.h"

#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/sections/finding_words.h"

static char *change_words(const struct work_change *change)
{
	struct shift amount = change->amount;

	if (!work_is_known(change))
		return mem_string("not measured");
	if (amount.before == 0)
		return mem_string(amount.after > 0 ? "from none" : "none");
	return mem_format("%s%c%s%%", change->at_least ? "at least " : "",
			  amount.after < amount.before ? '-' : '+',
			  format_percent(shift_ratio(amount) - 1).text);
}

char *work_changes(const struct work_comparison *work, unsigned measures)
{
	char *text = mem_string("");

	for (int i = 0; i < WORKS; i++) {
		if (!(measures & 1U << i))
			continue;

		CLEANUP(freep) char *before = text;
		CLEANUP(freep) char *words = change_words(&work->of[i]);

		text = mem_format("%s%s%s %s", before, *before ? ", " : "", work_name(i), words);
	}
	return text;
}

void page_work_verdict(struct page *page, const struct work_comparison *work, double min_effect)
{
	const char *each = work->per_request ? " for each request" : "";
	unsigned changed = 0, unsure = 0;

	for (int i = 0; i < WORKS; i++) {
		changed |= (unsigned)(work->of[i].verdict >= VERDICT_SLOWER) << i;
		unsure |= (unsigned)(work_is_known(&work->of[i]) && !work->of[i].verdict) << i;
	}

	CLEANUP(freep) char *changes = work_changes(work, work->verdict ? changed : unsure);

	if (work->verdict == VERDICT_SAME)
		page_add(page, SECTION_SENTENCE, "The same work%s, within %g%%.", each,
			 100 * min_effect);
	else if (work->measured)
		page_add(page, SECTION_SENTENCE, "%s%s: %s.",
			 work->verdict == VERDICT_SLOWER   ? "More work"
			 : work->verdict == VERDICT_FASTER ? "Less work"
							   : "Unsure of the work",
			 each, changes);
}

static const struct column columns[] = {
	{ .key = "measure", .title = "Work", .unit = UNIT_WORD },
	{ .key = "base", .title = "Base", .unit = UNIT_COUNT },
	{ .key = "new", .title = "New", .unit = UNIT_COUNT },
	{ .key = "change", .unit = UNIT_RATIO },
	{ .key = "change_low", .unit = UNIT_RATIO },
	{ .key = "change_high", .unit = UNIT_RATIO },
	{ .key = "verdict", .title = "Verdict", .unit = UNIT_WORD },
	{ 0 },
};

void page_work(struct page *page, const struct work_comparison *work, bool shown)
{
	struct table *table = page_table(page, "work", columns);

	table->fixed = true;
	table->json_only = !shown || !work->measured;
	for (int i = 0; i < WORKS && work->measured; i++) {
		const struct work_change *change = &work->of[i];
		double grown = shift_growth(change->amount);
		double base = change->amount.before > 0 ? change->amount.before : NAN;

		if (!work_is_known(change))
			continue;
		table_row(table);
		table_text(table, "measure", work_name(i));
		table_guess(table, "base", change->amount.before, change->at_least);
		table_number(table, "new", change->amount.after);
		table_number(table, "change", grown / base);
		table_number(table, "change_low", (grown - change->margin) / base);
		table_number(table, "change_high",
			     change->at_least ? NAN : (grown + change->margin) / base);
		table_text(table, "verdict", work_verdict_name(change->verdict));
	}
}
