#include "report/sections/uncounted.h"

#include <stdio.h>

#include "lib/base/util.h"

#define SENTENCE_ROOM 200 /* three lines, with the last name and what follows it */

static const struct {
	const char *word, *lead;
} extents[UNCOUNTED_EXTENTS] = {
	[UNCOUNTED_ALL] = { "all", "all in" },
	[UNCOUNTED_SOME] = { "some", "perhaps some from" },
	[UNCOUNTED_IGNORED] = { "ignored", "those to" },
};

static const struct column columns[] = {
	{ .key = "name", .title = "Uncounted calls of", .unit = UNIT_NAME },
	{ .key = "extent", .title = "Which", .unit = UNIT_WORD },
	{ .key = "symbol", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "cause", .title = "Cause", .unit = UNIT_NAME },
	{ 0 },
};

static bool share_a_cause(const struct uncounted *a, const struct uncounted *b)
{
	return a->extent == b->extent && !strcmp(a->cause, b->cause);
}

/* Names that share a cause are listed together. Returns how many there was no room for. */
static size_t write_names(FILE *out, const struct profile *profile)
{
	const struct uncounted *written = NULL, *previous = NULL;
	size_t left_out = 0;

	vec_each(item, &profile->uncounted) {
		bool goes_on = previous && share_a_cause(previous, item);

		if (goes_on && !strcmp(previous->name, item->name))
			continue;
		previous = item;
		if (ftell(out) > SENTENCE_ROOM) {
			left_out++;
			continue;
		}
		if (written && !goes_on)
			fprintf(out, " (%s);", written->cause);
		fprintf(out, "%s%s %s", goes_on ? "," : " ",
			goes_on ? "" : extents[item->extent].lead, item->name);
		written = item;
	}
	if (written)
		fprintf(out, " (%s)", written->cause);
	return left_out;
}

char *uncounted_sentence(const struct profile *profile)
{
	if (!profile->uncounted.n)
		return mem_format("Counts are exact%s",
				  profile->coverage < 1 ? " while recording" : "");
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	fputs("Calls not counted:", out);

	size_t left_out = write_names(out, profile);

	if (left_out)
		fprintf(out, "; %zu more in --info", left_out);
	fclose(out);
	return text;
}

struct table *page_uncounted(struct page *page, const struct profile *profile)
{
	struct table *table = page_table(page, "uncounted", columns);

	table->fixed = true;
	vec_each(item, &profile->uncounted) {
		table_row(table);
		table_text(table, "name", item->name);
		table_text(table, "extent", extents[item->extent].word);
		table_text(table, "symbol", *item->symbol ? item->symbol : NULL);
		table_text(table, "cause", item->cause);
	}
	return table;
}
