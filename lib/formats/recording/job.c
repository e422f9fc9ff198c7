#include "lib/formats/recording/job.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/recording/recording.h"

/* Times past this cannot be real, and sums of a few of them cannot overflow. */
#define TIME_MAX (INT64_MAX / 4)

static int is_part(const struct dirent *entry)
{
	return !fnmatch(JOB_PART_PREFIX "!(*.old|*.old.*)", entry->d_name, FNM_EXTMATCH);
}

bool job_has_parts(const char *path)
{
	DIR *folder = opendir(path);
	bool found = false;

	if (!folder)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(folder));)
		found = is_part(entry);
	closedir(folder);
	return found;
}

static void part_release(struct job_part *part)
{
	free(part->path);
	free(part->name);
	free(part->host);
	free(part->job);
	free(part->launcher);
}

static int64_t whole_number(const char *text)
{
	char *end;
	long long number = strtoll(text, &end, 10);

	return *text && !*end && number >= 0 && number < TIME_MAX ? number : -1;
}

static void take_fact(struct job_part *part, const struct record_fact *fact)
{
	if (!strcmp(fact->key, "host") && !part->host)
		part->host = mem_string(fact->value);
	else if (!strcmp(fact->key, FACT_JOB) && !part->job)
		part->job = mem_string(fact->value);
	else if (!strcmp(fact->key, FACT_LAUNCHER) && !part->launcher)
		part->launcher = mem_string(fact->value);
	else if (!strcmp(fact->key, FACT_LAUNCHED))
		part->launched_ns = whole_number(fact->value);
	else if (!strcmp(fact->key, FACT_REPLACED))
		part->replaced_ns = whole_number(fact->value);
	else if (!strcmp(fact->key, FACT_GENERATION))
		part->generation = whole_number(fact->value);
	else if (!strcmp(fact->key, FACT_RANK))
		part->rank = whole_number(fact->value);
	else if (!strcmp(fact->key, FACT_RANKS))
		part->ranks = whole_number(fact->value);
	else if (!strcmp(fact->key, FACT_CLOCK_ERROR))
		part->clock_error_ns = whole_number(fact->value);
}

static int add_part(struct job *job, const char *path, const char *name, struct error *err)
{
	CLEANUP(recording_closep) struct recording *recording = NULL;
	struct job_part part = { .rank = -1, .ranks = -1, .clock_error_ns = -1 };
	struct record record = { 0 };
	int rc = recording_open(path, &recording, err);

	while (rc >= 0 && (rc = recording_next(recording, RECORDING_CALLS, &record, err)) > 0 &&
	       record.kind != RECORD_RUN)
		if (record.kind == RECORD_FACT)
			take_fact(&part, &record.fact);
	if (rc <= 0) {
		part_release(&part);
		return rc ?: error_set(err, -ENODATA, "%s ends before its first run began", path);
	}
	part.path = mem_string(path);
	part.name =
		part.rank < 0 ? mem_string(name) : mem_format("rank %lld", (long long)part.rank);
	part.host = part.host ?: mem_string("");
	part.job = part.job ?: mem_string("");
	part.launcher = part.launcher ?: mem_string("");
	part.start_ns = MIN(MAX(record.run.start_ns, 0), TIME_MAX);
	part.realtime_ns = MIN(MAX(record.run.realtime_ns, 0), TIME_MAX);
	part.launched_ns = part.launched_ns > 0 ? part.launched_ns : part.realtime_ns;
	*vec_add(&job->parts) = part;
	return 0;
}

static bool same_job(const struct job_part *a, const struct job_part *b)
{
	return !strcmp(a->job, b->job) && a->ranks == b->ranks;
}

/* When its last run ended, by the wall clock. Reads all of its calls. */
static double part_end(const struct job_part *part)
{
	CLEANUP(recording_closep) struct recording *recording = NULL;
	int64_t end_ns = part->start_ns;
	struct record record;
	struct error unused;
	int rc = recording_open(part->path, &recording, &unused);

	while (rc == 0 && recording_next(recording, RECORDING_CALLS, &record, &unused) > 0) {
		if (record.kind == RECORD_EPOCH)
			end_ns = MAX(end_ns, record.epoch.end_ns);
		else if (record.kind == RECORD_RUN_END)
			end_ns = MAX(end_ns, record.run_end.end_ns);
	}
	return (double)part->realtime_ns + (double)(end_ns - part->start_ns);
}

/* What is known of the newest job, from the parts that it has so far. */
struct roll {
	struct job_part newest;
	int64_t launched_ns, replaced_ns, generation;
	size_t size;
	bool one_at_a_time; /* no other part ran beside the newest */
};

struct candidate {
	const struct job_part *part;
	double end_ns; /* 0 until it is needed */
	bool joined;
};

static void enrol(struct roll *roll, struct candidate *candidate)
{
	const struct job_part *part = candidate->part;

	roll->launched_ns = MIN(roll->launched_ns, part->launched_ns);
	roll->replaced_ns = MAX(roll->replaced_ns, part->replaced_ns);
	roll->generation = MAX(roll->generation, part->generation);
	roll->size++;
	candidate->joined = true;
}

/* One launcher started both, and has not started over since this part. */
static bool launched_with(const struct roll *roll, const struct job_part *part)
{
	const struct job_part *newest = &roll->newest;
	bool same_parent = *part->launcher && !strcmp(part->launcher, newest->launcher);

	return (*part->job || (part->rank >= 0 && newest->rank >= 0) ||
		(same_parent && roll->one_at_a_time)) &&
	       part->generation >= roll->generation && part->launched_ns >= roll->replaced_ns;
}

static bool belongs(const struct roll *roll, struct candidate *candidate)
{
	if (!same_job(candidate->part, &roll->newest))
		return false;
	if (launched_with(roll, candidate->part))
		return true;
	candidate->end_ns = candidate->end_ns ?: part_end(candidate->part);
	return candidate->end_ns >= (double)roll->launched_ns;
}

/* A part that joins can move the job's start back, and so bring in one that was passed over. */
static void gather(struct roll *roll, struct candidate *candidates, size_t count)
{
	for (size_t before = 0; before < roll->size;) {
		before = roll->size;
		for (size_t i = 0; i < count; i++)
			if (!candidates[i].joined && belongs(roll, &candidates[i]))
				enrol(roll, &candidates[i]);
	}
}

static int newest_first(const void *first, const void *second)
{
	const struct job_part *a = first, *b = second;

	return COMPARE(b->launched_ns, a->launched_ns) ?: COMPARE(b->realtime_ns, a->realtime_ns);
}

/* Moves the parts of the job that began last to the front, releases the rest, and counts it. */
static size_t keep_newest_job(struct job_part *parts, size_t count)
{
	CLEANUP(freep) struct candidate *candidates = mem_zeroed(count, sizeof(*candidates));
	size_t kept = 0;

	qsort(parts, count, sizeof(*parts), newest_first);

	struct roll roll = { .newest = *parts, .launched_ns = INT64_MAX };

	for (size_t i = 0; i < count; i++)
		candidates[i].part = &parts[i];
	enrol(&roll, candidates);
	gather(&roll, candidates, count);
	roll.one_at_a_time = roll.size == 1;
	gather(&roll, candidates, count);
	for (size_t i = 0; i < count; i++) {
		if (candidates[i].joined)
			parts[kept++] = parts[i];
		else
			part_release(&parts[i]);
	}
	return kept;
}

/* The parts from `first` on share a folder. `alone`: so does a recording from before they came. */
static void drop_earlier_jobs(struct job *job, size_t first, const char *folder, bool alone)
{
	const struct job_part *newest = job->parts.at + first;
	size_t count = job->parts.n - first, kept = keep_newest_job(job->parts.at + first, count);
	size_t dropped = count - kept + alone;

	job->parts.n = first + kept;
	if (kept < count && newest->rank < 0 && !*newest->job)
		*vec_add(&job->warnings) = mem_format(
			"%s also holds %zu part%s that had ended before these began, left out as "
			"earlier jobs. To join them, give each to -i, or record with one "
			"SCALER_JOB.",
			folder, count - kept, count - kept > 1 ? "s" : "");
	else if (dropped)
		*vec_add(&job->notes) =
			mem_format("%s also holds %zu recording%s of earlier jobs, left out here.",
				   folder, dropped, dropped > 1 ? "s" : "");
	if (newest->ranks > (int64_t)kept)
		*vec_add(&job->warnings) =
			mem_format("%s holds only %zu of %lld ranks; if hosts have their own "
				   "disks, copy their parts there.",
				   folder, kept, (long long)newest->ranks);
}

static void add_part_of(struct job *job, const char *folder, const char *name)
{
	CLEANUP(freep) char *path = mem_format("%s/%s", folder, name);
	struct error cause;

	if (add_part(job, path, name + strlen(JOB_PART_PREFIX), &cause) < 0)
		*vec_add(&job->warnings) = mem_format("%s is left out: %s.", name, cause.message);
}

static int add_folder(struct job *job, const char *folder, struct error *err)
{
	CLEANUP(freep) struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_part, versionsort);
	size_t first = job->parts.n;

	if (count < 0)
		return error_from_errno(err, "cannot read %s", folder);
	for (int i = 0; i < count; i++) {
		if (count <= JOB_PARTS_MAX)
			add_part_of(job, folder, entries[i]->d_name);
		free(entries[i]);
	}
	if (count > JOB_PARTS_MAX)
		return error_set(err, -E2BIG, "%s holds more than %d parts", folder, JOB_PARTS_MAX);
	if (job->parts.n == first)
		return error_set(err, -EBADMSG, "no part in %s can be read", folder);

	CLEANUP(freep) char *calls = mem_format("%s/" RECORDING_CALLS_FILE, folder);

	drop_earlier_jobs(job, first, folder, access(calls, F_OK) == 0);
	return 0;
}

static int by_host_and_time(const void *first, const void *second)
{
	const struct job_part *a = first, *b = second;

	return strcmp(a->host, b->host) ?: COMPARE(a->realtime_ns, b->realtime_ns)
		       ?: COMPARE(a->start_ns, b->start_ns);
}

static int by_rank(const void *first, const void *second)
{
	const struct job_part *a = first, *b = second;

	return COMPARE(a->rank, b->rank) ?: strverscmp(a->path, b->path);
}

static void state_alignment(struct job *job, size_t hosts)
{
	double error_ns = 0;

	vec_each(part, &job->parts)
		error_ns = part->clock_error_ns < 0 ? INFINITY
						    : fmax(error_ns, (double)part->clock_error_ns);
	if (hosts == 1)
		*vec_add(&job->notes) = mem_string("The parts share one host, and so one clock.");
	else if (isinf(error_ns))
		*vec_add(&job->warnings) =
			mem_format("The %zu hosts are aligned by their wall clocks, which are not "
				   "all known to be "
				   "synchronised: times on two hosts may be off by any amount.",
				   hosts);
	else
		*vec_add(&job->notes) = mem_format(
			"The %zu hosts are aligned by their wall clocks at the start: by their "
			"kernels' "
			"bounds, to within %.3g ms. Drift during the run is not corrected.",
			hosts, 2 * error_ns / NS_PER_MS);
}

/*
 * The parts of one host are set apart by its monotonic clock, which no adjustment moves. Where that
 * disagrees with the wall clock, the host was restarted in between, or is another of one name.
 */
static int align(struct job *job, bool by_starts, struct error *err)
{
	const struct job_part *anchor = NULL;
	int64_t earliest_ns = INT64_MAX;
	size_t hosts = 0;

	vec_sort(&job->parts, by_host_and_time);
	vec_each(part, &job->parts) {
		if (anchor && !by_host_and_time(part - 1, part))
			return error_set(err, -EINVAL, "%s and %s are the same recording",
					 part[-1].path, part->path);
		if (!anchor || strcmp(anchor->host, part->host) != 0) {
			anchor = part;
			hosts++;
		}
		part->offset_ns = anchor->realtime_ns + part->start_ns - anchor->start_ns;
		if (llabs(part->offset_ns - part->realtime_ns) > NS_PER_S)
			part->offset_ns = part->realtime_ns;
		earliest_ns = MIN(earliest_ns, part->offset_ns);
	}
	vec_each(part, &job->parts)
		part->offset_ns = by_starts ? 0 : part->offset_ns - earliest_ns;
	vec_sort(&job->parts, by_rank);
	if (by_starts)
		*vec_add(&job->notes) =
			mem_string("The parts are shown as if they had begun together.");
	else if (job->parts.n > 1)
		state_alignment(job, hosts);
	return 0;
}

static void free_texts(char **texts, size_t *count)
{
	while (*count)
		free(texts[--*count]);
}

static int keep_only(struct job *job, const char *wanted, struct error *err)
{
	size_t kept = 0;

	vec_each(part, &job->parts) {
		if (!strcmp(part->name, wanted) ||
		    (part->rank >= 0 && part->rank == whole_number(wanted)))
			job->parts.at[kept++] = *part;
		else
			part_release(part);
	}
	job->parts.n = kept;
	free_texts(job->warnings.at, &job->warnings.n);
	return kept ? 0 : error_set(err, -ESRCH, "there is no rank or part '%s'", wanted);
}

int job_open(struct job *job, const char *const *paths, size_t count,
	     const struct job_choice *choice, struct error *err)
{
	int rc = 0;

	for (size_t i = 0; i < count && rc == 0; i++)
		rc = job_has_parts(paths[i]) ? add_folder(job, paths[i], err)
					     : add_part(job, paths[i], paths[i], err);
	if (rc == 0 && choice->part)
		rc = keep_only(job, choice->part, err);
	return rc ?: align(job, choice->align_starts, err);
}

void job_release(struct job *job)
{
	vec_each(part, &job->parts)
		part_release(part);
	free_texts(job->warnings.at, &job->warnings.n);
	free_texts(job->notes.at, &job->notes.n);
	vec_free(&job->parts);
	vec_free(&job->warnings);
	vec_free(&job->notes);
}
