#include "report/top/dump.h"

#include <errno.h>
#include <signal.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/profile/load/load.h"
#include "report/output/terminal.h"
#include "report/page/format.h"
#include "report/render/render.h"
#include "report/sections/parts.h"
#include "report/sections/present.h"
#include "report/top/heading.h"

#define LOOK_NS (10 * NS_PER_MS) /* at whether the recording is whole */

static void fill(struct page *page, const struct profile *profile, const struct present *present,
		 bool json)
{
	CLEANUP(freep) char *command = command_of(profile);
	CLEANUP(freep) char *threads = heading_threads(present);

	page_add(page, SECTION_HEADING, "%s", command);
	page_add(page, SECTION_SENTENCE, "%s.", threads);
	page_deadlocks(page, present);
	heading_warnings(page, profile);
	if (json)
		page_presences(page, profile, present, true);
	else
		page_stacks(page, present);
}

static int print(const struct watch *watch, struct error *err)
{
	CLEANUP(profile_freep) struct profile *profile = NULL;
	CLEANUP(present_release) struct present present = { 0 };
	CLEANUP(page_release) struct page page = { 0 };
	int rc = profile_load(watch->scratch.recording, &(struct load_options){ 0 }, &profile, err);

	if (rc < 0)
		return rc;
	present_init(&present, profile);
	if (!present.threads.n)
		return error_set(err, -ESRCH, "the program ended before the dump, after %s",
				 format_ns(profile->wall_ns).text);
	fill(&page, profile, &present, watch->options->json);
	if (watch->options->json)
		render_json(&page, stdout);
	else
		render_text(&page,
			    &(struct text_style){ terminal_width(),
						  terminal_wants_colour(COLOUR_AUTO),
						  .wide = false },
			    stdout);
	return fflush(stdout) != 0 || ferror(stdout)
		       ? error_from_errno(err, "cannot write the dump")
		       : 0;
}

int dump_run(struct watch *watch)
{
	struct error err;

	while (!watch->ended && !watch->interrupt && !scratch_is_written(&watch->scratch)) {
		watch_poll(watch, -1, LOOK_NS);
		transcript_flush(&watch->transcript, stderr);
	}
	if (watch->interrupt)
		return EXIT_TOP;

	int rc = print(watch, &err);

	if (rc == 0 || rc == -EPIPE)
		return rc ? watch_exit_status(SIGPIPE) : EXIT_SUCCESS;
	/* A recorder that fails says why, and leaves no recording. */
	while (rc != -ESRCH && !watch->ended && !watch->interrupt &&
	       !scratch_is_written(&watch->scratch))
		watch_poll(watch, -1, LOOK_NS);
	if (rc != -ESRCH && watch->ended && watch->status)
		return watch_exit_status(watch->status);
	return heading_fail(&err);
}
