#include "lib/profile/load/follow.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/recording/copy.h"
#include "lib/formats/recording/recording.h"
#include "lib/profile/load/walk.h"

#define WINDOW_BYTES_MAX (32 << 20) /* past which the timeline is made coarser */

struct follower {
	char *path, *calls_path;
	int64_t window_ns;
	struct load_options options; /* its selection begins where the window does */
	struct walk walk;            /* has no recording until there is one */
};

struct follower *follower_new(const char *path, int64_t window_ns)
{
	struct follower *follower = NEW(struct follower);

	follower->path = mem_string(path);
	follower->calls_path = mem_format("%s/" RECORDING_CALLS_FILE, path);
	follower->window_ns = window_ns;
	follower->options.timeline_bytes = WINDOW_BYTES_MAX;
	return follower;
}

static void stop_reading(struct follower *follower)
{
	if (!follower->walk.recording)
		return;
	recording_close(follower->walk.recording);
	walk_release(&follower->walk);
	follower->walk = (struct walk){ 0 };
}

/* The recorder writes its first records once it has made every file. A fold replaces the calls. */
static int keep_open(struct follower *follower, struct error *err)
{
	struct recording *recording = follower->walk.recording;
	struct stat named, opened;

	if (stat(follower->calls_path, &named) < 0 || !named.st_size ||
	    (recording && fstat(recording_fd(recording, RECORDING_CALLS), &opened) == 0 &&
	     opened.st_ino == named.st_ino))
		return 0;

	int rc = recording_open(follower->path, &recording, err);

	if (rc < 0)
		return rc;
	stop_reading(follower);
	loader_init(&follower->walk.loader, SOURCE_RECORDING, &follower->options);
	follower->walk.recording = recording;
	return 0;
}

/* These would add up over the whole run. */
static bool is_of_no_interval(enum record_kind kind)
{
	return kind == RECORD_WAKES || kind == RECORD_SYSCALLS ||
	       (kind >= RECORD_ITERATION && kind <= RECORD_STEP);
}

static void slide_window(struct follower *follower)
{
	struct loader *loader = &follower->walk.loader;
	const struct run *run = loader->run;

	if (!run || !loader_interval(loader))
		return;
	coarsen_drop_before(loader, add_saturating(run->end_ns, -follower->window_ns));
	follower->options.selection.from_ns =
		add_saturating(run->timeline->intervals.at->start_ns, -run->start.start_ns);
}

int follower_update(struct follower *follower, struct profile **out, struct error *err)
{
	struct walk *walk = &follower->walk;
	struct record record;
	int rc = keep_open(follower, err);

	*out = NULL;
	if (rc < 0 || !walk->recording)
		return rc;
	walk_read_names(walk);
	code_take_late_names(&walk->loader);
	while ((rc = recording_next(walk->recording, RECORDING_CALLS, &record, err)) > 0) {
		/* Totals cannot be cut to the window, which is then shorter for a while. */
		if (record.kind == RECORD_EPOCH && record.epoch.folded && walk->loader.run)
			walk->loader.run->from_ns =
				MAX(walk->loader.run->from_ns, record.epoch.end_ns);
		if (!is_of_no_interval(record.kind))
			walk_take(walk, &record);
		if (record.kind == RECORD_EPOCH)
			slide_window(follower);
	}
	if (rc < 0 || !walk->loader.run || !loader_interval(&walk->loader))
		return rc;
	coarsen_close(&walk->loader, loader_interval(&walk->loader));
	slide_window(follower);
	operations_settle(&walk->loader, walk->loader.run->timeline->intervals.at->start_ns);
	messages_match(&walk->loader);
	*out = walk->loader.profile;
	(*out)->has_calls = true;
	loader_sum(&walk->loader);
	return 0;
}

int follower_save(const struct follower *follower, const char *path, struct error *err)
{
	const struct run *run = follower->walk.loader.run;

	if (!run)
		return error_set(err, -ENODATA, "nothing has been recorded yet");

	const struct record end = { RECORD_RUN_END, .run_end = { .end_ns = run->end_ns,
								 .ending = ENDING_LEFT_RUNNING } };

	return recording_copy(follower->walk.recording, path, run->complete ? NULL : &end, err);
}

void follower_free(struct follower *follower)
{
	if (!follower)
		return;
	stop_reading(follower);
	free(follower->path);
	free(follower->calls_path);
	free(follower);
}
