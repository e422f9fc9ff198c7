/* The parts of a run that were not recorded, or whose detail has been folded into sums. */
#include "lib/base/util.h"
#include "lib/profile/load/loader.h"

double coverage_share(const struct loader *loader, int64_t start_ns, int64_t end_ns)
{
	double from = fmax((double)start_ns, (double)loader->from_ns);
	double to = fmin((double)end_ns, (double)loader->to_ns);

	return to > from ? (to - from) / ((double)end_ns - (double)start_ns) : 0;
}

void coverage_add(struct loader *loader, const struct record_epoch *epoch, int64_t start_ns)
{
	struct profile *profile = loader->profile;
	double share = coverage_share(loader, start_ns, epoch->end_ns);
	double length_ns = (double)epoch->end_ns - (double)start_ns;

	loader->spanned_ns += share * length_ns;
	loader->paused_ns += share * fmax(0, fmin((double)epoch->paused_ns, length_ns));
	if (!epoch->folded)
		return;
	loader->run->folded_until_ns = epoch->end_ns;
	if (share == 0)
		return;
	profile->folded_ns = fmax(profile->folded_ns, share * length_ns);
	profile_note(
		profile, NOTE_WARNING,
		"To stay within --max-size, the first %.1f s were folded into totals: they have "
		"no timeline, single waits, freezes, kept requests or call stacks.%s",
		length_ns / NS_PER_S,
		share < 1 ? " Their share of the selected range is an average." : "");
	if (epoch->merged_threads > 0)
		profile_note(profile, NOTE_WARNING,
			     "%.0f threads that ended in that time are counted under earlier ones.",
			     (double)epoch->merged_threads);
}

static const char *keep_text(struct profile *profile, const char *text)
{
	return *vec_add(&profile->labels) = mem_string(text);
}

void coverage_add_uncounted(struct loader *loader, const struct record_uncounted *record)
{
	struct profile *profile = loader->profile;
	bool known = record->extent >= 0 && record->extent < UNCOUNTED_EXTENTS;

	*vec_add(&profile->uncounted) = (struct uncounted){
		.extent = known ? (enum uncounted_extent)record->extent : UNCOUNTED_SOME,
		.name = keep_text(profile, record->name),
		.symbol = keep_text(profile, record->symbol),
		.cause = keep_text(profile, record->cause),
	};
}

static int compare_uncounted(const void *first, const void *second)
{
	const struct uncounted *a = first, *b = second;
	int order = COMPARE(a->extent, b->extent);

	order = order ? order : strcmp(a->cause, b->cause);
	order = order ? order : strcmp(a->name, b->name);
	return order ? order : strcmp(a->symbol, b->symbol);
}

/* The parts of a job mostly lack the same. */
static void sort_uncounted(struct profile *profile)
{
	size_t kept = 0;

	vec_sort(&profile->uncounted, compare_uncounted);
	vec_each(item, &profile->uncounted)
		if (!kept || compare_uncounted(item, &profile->uncounted.at[kept - 1]))
			profile->uncounted.at[kept++] = *item;
	profile->uncounted.n = kept;
}

void coverage_finish(struct loader *loader)
{
	struct profile *profile = loader->profile;

	sort_uncounted(profile);
	profile->coverage = loader->paused_ns > 0 ? 1 - loader->paused_ns / loader->spanned_ns : 1;
	if (profile->coverage == 1)
		return;
	/* The kernel's account is of the pauses too. */
	profile->user_ns = profile->system_ns = NAN;
	if (profile->coverage <= 0)
		profile_note(profile, NOTE_WARNING,
			     "Nothing was recorded: recording was paused throughout.");
	else
		profile_note(profile, NOTE_WARNING,
			     "Only %.3g%% of the time was recorded (%.1f s); the rest was paused. "
			     "Counts and times are of that part, and are not totals.",
			     100 * profile->coverage,
			     profile->coverage * profile->wall_ns / NS_PER_S);
}
