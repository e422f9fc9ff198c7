/* A profile of perf stat's output: whole-run counts, and no threads, components or calls. */
#include <errno.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/perfstat/reader.h"
#include "lib/profile/load/loader.h"
#include "lib/profile/select.h"

/* Counted for less of the time than this, a count is mostly guesswork. */
#define RUNNING_MIN 0.1

static bool counts(const struct stat_count *count, enum perf_meaning meaning)
{
	return count->name.meaning == meaning && !isnan(count->count);
}

static unsigned modes_of(const struct stat_run *run, enum perf_meaning meaning)
{
	unsigned modes = 0;

	vec_each(count, &run->counts)
		modes |= counts(count, meaning) ? count->name.modes : 0;
	return modes ?: STAT_BOTH;
}

typedef VEC(const struct stat_count *) count_list;

/* Whether a count repeats one that is taken: the same modes, on the same cores. */
static bool overlaps(const count_list *taken, const struct stat_count *count)
{
	profile_each(other, taken)
		if (other->name.modes & count->name.modes &&
		    (!strcmp(other->name.core, count->name.core) || !*other->name.core ||
		     !*count->name.core || !strcmp(other->name.core, "cpu") ||
		     !strcmp(count->name.core, "cpu")))
			return true;
	return false;
}

/* Takes the counts that together cover these modes, each once; or none, if they cannot. */
static void choose(const struct stat_run *run, enum perf_meaning meaning, unsigned modes,
		   count_list *taken)
{
	bool any_modes = meaning <= PERF_MEANS_PAGE_FAULTS;
	unsigned covered = 0;

	taken->n = 0;
	for (unsigned wanted = STAT_BOTH; wanted; wanted--) {
		vec_each(count, &run->counts) {
			if (!counts(count, meaning) || count->name.modes != wanted ||
			    (wanted & ~modes && !any_modes) || overlaps(taken, count) ||
			    (taken->n && meaning == PERF_MEANS_CLOCK))
				continue;
			*vec_add(taken) = count;
			covered |= wanted;
		}
	}
	if (covered != modes && !any_modes)
		taken->n = 0;
}

/*
 * perf scales a program's count on each kind of core up to the whole run, as if it had never left
 * that kind. Their sum would count the run twice, so each is weighed by the time that it ran.
 */
static double weight_of(const struct stat_run *run, const count_list *taken,
			const struct stat_count *count)
{
	double running = 0;

	profile_each(other, taken)
		running += other->name.modes == count->name.modes ? other->running : 0;
	return run->machine || running > 1.05 || running <= 0 ? 1 : count->running / running;
}

/* An event that some kind of core lacks must shrink as its base did. */
static double share_of(const struct stat_run *run, const count_list *taken, const count_list *bases,
		       const struct stat_count *count)
{
	profile_each(base, bases)
		if (taken->n < bases->n && *count->name.core &&
		    !strcmp(base->name.core, count->name.core))
			return weight_of(run, bases, base);
	return weight_of(run, taken, count);
}

static struct event *add_count(struct profile *profile, const struct stat_count *count)
{
	struct event *event = profile_event(profile, count->event);

	if (!event->unit)
		event->unit = profile_text(profile, count->unit);
	event->unsupported = !count->supported;
	if (isnan(count->count))
		return event;
	event->count = or_zero(event->count) + count->count;
	event->running = fmax(count->running, 1e-4); /* perf rounds a little to 0.00% */
	event->spread = count->spread;
	if (count->running < RUNNING_MIN && count->name.meaning && !*count->name.core)
		profile_note(
			profile, NOTE_WARNING,
			"%s was counted for only %.1f%% of the time; count fewer events at once.",
			count->event, 100 * count->running);
	return event;
}

static void add_counters(struct profile *profile, const struct stat_run *run)
{
	unsigned modes = modes_of(run, PERF_MEANS_CYCLES) & modes_of(run, PERF_MEANS_INSTRUCTIONS);
	count_list taken = { 0 }, bases = { 0 };

	for (int meaning = PERF_MEANS_CLOCK; meaning < COUNTERS; meaning++) {
		bool present = false;

		choose(run, meaning, modes, &taken);
		choose(run, counter_base(meaning), modes, &bases);
		profile_each(count, &taken) {
			struct event *event = profile_event(profile, count->event);

			event->counter = meaning;
			event->count -= count->count * (1 - share_of(run, &taken, &bases, count));
			profile->counted[meaning] = true;
		}
		vec_each(count, &run->counts)
			present |= counts(count, meaning);
		if (present && !taken.n)
			profile_note(
				profile, NOTE_WARNING,
				"Some events count user mode and others the kernel too, so they "
				"give no ratio; give them all one modifier, such as :u.");
	}
	vec_free(&taken);
	vec_free(&bases);
}

static void add_run(struct profile *profile, const struct stat_run *source, bool selected)
{
	struct run *run = profile_add_run(profile);
	const char *subject = profile_fact(profile, "subject");

	run->number = profile->runs.n;
	run->complete = true;
	run->wall_ns = source->elapsed_ns;
	run->user_ns = source->user_ns;
	run->system_ns = source->system_ns;
	if (!selected)
		return;
	if (!subject)
		profile_add_fact(profile, "subject", source->subject);
	else if (source->subject && strcmp(subject, source->subject) != 0)
		profile_note(profile, NOTE_WARNING,
			     "This is the mean over different commands; --run=N chooses one.");
	profile->stat.repeats += source->repeats;
	profile->stat.wall_spread = profile->selected_runs++ ? NAN : source->elapsed_spread;
	vec_each(count, &source->counts)
		add_count(profile, count);
	add_counters(profile, source);
	profile_each(event, &profile->events) {
		if (!isnan(event->count))
			*vec_add(&run->totals) = (struct event_total){ event, event->count };
		event->count = NAN;
	}
}

static void finish(struct profile *profile)
{
	double runs = (double)profile->selected_runs;

	profile_select(profile, NULL);
	profile->complete = true;
	profile->thread_ns = profile->overhead_ns = NAN;
	profile->lost_records = profile->ns_per_weight = NAN;
	profile_each(event, &profile->events) {
		event->samples = event->period = NAN;
		if (event->runs != 1)
			event->spread = NAN;
		if (event->runs > 0 && event->runs < runs)
			profile_note(profile, NOTE_WARNING,
				     "Not every run counted the same events, so ratios mix runs; "
				     "--run=N chooses one.");
	}
}

static int check_selection(const struct stat_text *text, const struct selection *selection,
			   struct error *err)
{
	if (selection->keep_thread)
		return error_set(err, -ESRCH, "perf stat's counts cannot be cut to threads");
	if (selection->run > text->runs.n)
		return error_set(err, -ERANGE, "there is no run %zu: the last is run %zu",
				 selection->run, text->runs.n);
	vec_each(run, &text->runs) {
		if (!selection->from_ns && !selection->to_ns)
			break;
		if (!run->intervals)
			return error_set(err, -ERANGE, "only perf stat -I can be cut to a time");
		if (run->elapsed_ns == 0)
			return error_set(err, -ERANGE, "the run ends before the selected time");
	}
	return 0;
}

int profile_from_stat(const char *bytes, size_t size, const struct load_options *options,
		      struct profile **out, struct error *err)
{
	const struct selection *selection = &options->selection;
	CLEANUP(stat_text_release) struct stat_text text = { 0 };
	int rc = stat_text_read(bytes, size,
				(struct stat_range){ selection->from_ns, selection->to_ns }, &text,
				err);

	if (rc < 0 || (rc = check_selection(&text, selection, err)) < 0)
		return rc;

	struct profile *profile = *out = profile_new(SOURCE_PERF_STAT);

	profile->loaded =
		(struct selection){ selection->from_ns, selection->to_ns, .run = selection->run };
	for (size_t i = 0; i < text.runs.n; i++)
		add_run(profile, &text.runs.at[i], !selection->run || selection->run == i + 1);
	vec_each(warning, &text.warnings)
		profile_note(profile, NOTE_WARNING, "%s", *warning);
	finish(profile);
	return 0;
}
