#include "sampler/names/symbolize.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/recording/files.h"
#include "lib/formats/recording/job.h"
#include "lib/formats/recording/recording.h"
#include "lib/formats/recording/stream.h"
#include "lib/symbols/package.h"
#include "sampler/names/fetch.h"
#include "sampler/names/gaps.h"
#include "sampler/names/object_names.h"

#define NEW_NAMES RECORDING_NAMES_FILE FOLDER_NEW_SUFFIX

/* Of samples. Debug files run to gigabytes, which an object that no view would show is not worth.
 */
#define SHARE_THAT_MATTERS 0.01

struct sources {
	struct index *objects, *debug_files; /* the paths that the user gave, by build id */
	struct fetcher *fetcher;
	const struct gap *gap; /* that is being filled */
	bool tells;
};

static void add_file(struct sources *sources, const char *path)
{
	struct symbols_contents contents = symbols_contents(path);
	size_t length = strlen(contents.build_id);
	void **object = index_slot(&sources->objects, contents.build_id, length);
	void **debug_file = index_slot(&sources->debug_files, contents.build_id, length);

	if (contents.has_code && !*object)
		*object = mem_string(path);
	if (contents.has_dwarf || (contents.has_symtab && !*debug_file)) {
		free(*debug_file);
		*debug_file = mem_string(path);
	}
}

static int add_places(struct sources *sources, char *const places[], struct error *err)
{
	for (char *const *place = places; *place; place++)
		if (access(*place, R_OK) < 0)
			return error_from_errno(err, "cannot read %s", *place);

	FTS *tree = *places ? fts_open(places, FTS_LOGICAL | FTS_NOCHDIR, NULL) : NULL;

	for (const FTSENT *entry; tree && (entry = fts_read(tree));)
		if (entry->fts_info == FTS_F)
			add_file(sources, entry->fts_path);
	if (tree)
		fts_close(tree);
	return 0;
}

static char *find_file(const struct sources *sources, enum fetch_kind kind, const char *build_id)
{
	const char *given =
		index_find(kind == FETCH_OBJECT ? sources->objects : sources->debug_files, build_id,
			   strlen(build_id));

	if (given)
		return mem_string(given);
	if (sources->gap->share < SHARE_THAT_MATTERS)
		return NULL;
	return fetcher_get(sources->fetcher, kind, build_id, sources->gap->name);
}

static char *find_debug_file(const char *build_id, void *sources)
{
	return find_file(sources, FETCH_DEBUG_FILE, build_id);
}

/* NULL if the object's own file is nowhere; a debug file alone does not map offsets to addresses.
 */
static struct symbols *open_object(struct sources *sources, const struct gap *gap)
{
	struct symbols *symbols = NULL;
	struct error ignored;

	sources->gap = gap;
	if (symbols_open(gap->path, gap->build_id, &symbols, &ignored) < 0) {
		CLEANUP(freep) char *path = find_file(sources, FETCH_OBJECT, gap->build_id);

		if (!path || symbols_open(path, gap->build_id, &symbols, &ignored) < 0)
			return NULL;
	}
	symbols_complete(symbols, find_debug_file, sources);
	return symbols;
}

static void tell(const struct gap *gap, const struct symbols *symbols, enum symbols_detail detail)
{
	static const char *const gains[] = { [SYMBOLS_EXPORTED] = "the names that it exports",
					     [SYMBOLS_ALL_NAMES] = "function names",
					     [SYMBOLS_LINES] = "function names and lines" };
	CLEANUP(freep) char *name = name_printable(gap->name);

	if (gap->filled)
		fprintf(stderr, "scaler-record: %s now has %s\n", name, gains[detail]);
	if (detail == SYMBOLS_LINES || gap->share < SHARE_THAT_MATTERS || *gap->path != '/')
		return;

	CLEANUP(freep) char *id = name_printable(gap->build_id);
	CLEANUP(freep)
	char *package = symbols ? package_with_symbols(PACKAGE_LISTS, gap->path) : NULL;

	if (!*id)
		fprintf(stderr,
			"scaler-record: %s has no build id, so no file can be matched to it\n",
			name);
	else if (package)
		fprintf(stderr, "scaler-record: %s has no lines; install %s\n", name, package);
	else
		fprintf(stderr, "scaler-record: %s has no lines; give the %s with build id %s\n",
			name, symbols ? "debug file" : "file", id);
}

/* Whether there is now more to say of the object; if so `names` has its symbols. */
static bool prepare(struct sources *sources, struct gap *gap, struct object_names *names)
{
	if (gap->detail == SYMBOLS_LINES || !gap->offsets.n)
		return false;

	struct symbols *symbols = *gap->build_id ? open_object(sources, gap) : NULL;
	enum symbols_detail detail = symbols ? symbols_detail(symbols) : SYMBOLS_NONE;

	gap->filled = detail > gap->detail;
	if (sources->tells)
		tell(gap, symbols, detail);
	if (gap->filled)
		object_names_add(names, gap->object, symbols);
	else
		symbols_close(symbols);
	return gap->filled;
}

static bool is_outdated(const gap_list *gaps, const struct record *record)
{
	const struct gap *gap =
		gaps_find(gaps, record->kind == RECORD_FUNCTION     ? record->function.object
				: record->kind == RECORD_UNRESOLVED ? record->unresolved.object
								    : 0);

	return gap && gap->filled;
}

static int write_names(struct recording *recording, const gap_list *gaps,
		       struct object_names *names, struct error *err)
{
	struct record record;
	int rc;

	recording_rewind(recording, RECORDING_NAMES);
	while ((rc = recording_next(recording, RECORDING_NAMES, &record, err)) > 0) {
		if (record.kind == RECORD_SOURCE)
			object_names_know_source(names, record.source.path);
		if (!is_outdated(gaps, &record))
			stream_put(names->stream, &record);
	}
	vec_each(gap, gaps)
		for (size_t i = 0; gap->filled && i < gap->offsets.n; i++)
			object_names_ask(names,
					 (struct object_offset){ gap->object, gap->offsets.at[i] });
	while (object_names_write_lines(names))
		continue;
	return rc < 0 ? rc : stream_flush(names->stream, err);
}

/* The old stream stays whole until the new one is. */
static int replace_names(int folder, struct recording *recording, const gap_list *gaps,
			 struct object_names *names, struct error *err)
{
	struct error ignored;

	unlinkat(folder, NEW_NAMES, 0);

	int rc = stream_create(folder, NEW_NAMES, &names->stream, err)
			 ?: write_names(recording, gaps, names, err);

	rc = stream_close(names->stream, rc ? &ignored : err) ?: rc;
	if (rc == 0 && renameat(folder, NEW_NAMES, folder, RECORDING_NAMES_FILE) < 0)
		rc = error_from_errno(err, "cannot replace the recording's names");
	if (rc < 0)
		unlinkat(folder, NEW_NAMES, 0);
	return rc;
}

static int symbolize_one(const char *path, struct sources *sources, struct error *err)
{
	CLEANUP(recording_closep) struct recording *recording = NULL;
	CLEANUP(fd_closep) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct object_names names = { 0 };
	gap_list gaps = { 0 };
	bool improves = false;

	if (flock(folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_set(err, -EBUSY, "%s is still being written", path);

	int rc = recording_open(path, &recording, err) ?: gaps_read(recording, &gaps, err);

	for (size_t i = 0; rc == 0 && i < gaps.n; i++)
		improves |= prepare(sources, &gaps.at[i], &names);
	if (improves)
		rc = replace_names(folder, recording, &gaps, &names, err);
	else if (rc == 0 && sources->tells)
		fprintf(stderr, "scaler-record: nothing was found to add to %s\n", path);
	object_names_free(&names);
	gaps_free(&gaps);
	return rc;
}

static int symbolize_parts(const char *path, struct sources *sources, struct error *err)
{
	struct job job = { 0 };
	int rc = job_open(&job, &path, 1, &(struct job_choice){ 0 }, err);

	for (size_t i = 0; rc == 0 && i < job.parts.n; i++)
		rc = symbolize_one(job.parts.at[i].path, sources, err);
	job_release(&job);
	return rc;
}

int symbolize(const char *path, char *const places[], bool quiet, struct error *err)
{
	struct sources sources = { .fetcher = fetcher_new(quiet), .tells = !quiet };
	int rc = add_places(&sources, places, err)
			 ?: (job_has_parts(path) ? symbolize_parts : symbolize_one)(path, &sources,
										    err);

	index_free(&sources.objects, free);
	index_free(&sources.debug_files, free);
	fetcher_free(sources.fetcher);
	return rc;
}

int symbolize_from_servers(const char *path, bool quiet, struct error *err)
{
	struct sources sources = { .fetcher = fetcher_new(quiet) };
	int rc = sources.fetcher ? symbolize_one(path, &sources, err) : 0;

	fetcher_free(sources.fetcher);
	return rc;
}
