/*
 * Fuzzes the loader, every view, the exports and what scaler-top reads. The input is a run of
 * records, which are written as a sound recording so that they get past its checksums, and then a
 * perf.data. Either may be missing. The input's size chooses one use of it, since each loads it
 * anew.
 */
#include <fcntl.h>
#include <stdio.h>

#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/recording/codec.h"
#include "lib/formats/recording/stream.h"
#include "lib/profile/load/follow.h"
#include "lib/symbols/kallsyms.h"
#include "report/exports/export.h"
#include "report/page/arrange.h"
#include "report/page/view.h"
#include "report/render/render.h"
#include "report/sections/present.h"

#define PERF_MAGIC "PERFILE2"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char folder[] = "/tmp/scaler-fuzz-XXXXXX";
static int folder_fd = -1;
static char *perf_path;
static FILE *sink;

/*
 * These two replace kallsyms.c, so that no input is of the running kernel, whose symbols would be
 * read for each.
 */
void kallsyms_build_id(char *hex)
{
	*hex = '\0';
}

void kallsyms_each_running(bool (*visit)(const struct kernel_symbol *symbol, void *context),
			   void *context)
{
	(void)visit;
	(void)context;
}

static void must(bool holds)
{
	if (!holds)
		abort();
}

static void empty_folder(void)
{
	unlinkat(folder_fd, RECORDING_FORMAT_FILE, 0);
	unlinkat(folder_fd, RECORDING_CALLS_FILE, 0);
	unlinkat(folder_fd, RECORDING_NAMES_FILE, 0);
	unlinkat(folder_fd, RECORDING_PERF_FILE, 0);
}

static void remove_folder(void)
{
	empty_folder();
	rmdir(folder);
}

static void set_up(void)
{
	must(mkdtemp(folder));
	folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	perf_path = mem_format("%s/" RECORDING_PERF_FILE, folder);
	sink = fopen("/dev/null", "we");
	must(folder_fd >= 0 && sink && atexit(remove_folder) == 0);
}

static void write_file(const char *name, const void *bytes, size_t size)
{
	CLEANUP(fd_closep) int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	must(fd >= 0 && write(fd, bytes, size) == (ssize_t)size);
}

static void write_recording(struct cursor in, bool has_perf)
{
	/* Samples come from a perf.data only in format 1. */
	const char *format = has_perf ? RECORDING_MAGIC "1\n" : RECORDING_MAGIC "2\n";
	struct stream *calls, *names;
	struct record record;
	struct error err;

	write_file(RECORDING_FORMAT_FILE, format, strlen(format));
	must(stream_create(folder_fd, RECORDING_CALLS_FILE, &calls, &err) == 0);
	must(stream_create(folder_fd, RECORDING_NAMES_FILE, &names, &err) == 0);

	/* Names come first, up to the first record of a kind that the calls stream begins with. */
	struct stream *stream = names;

	while (in.left && codec_decode(&in, &record)) {
		if (record.kind && record.kind < RECORD_FUNCTION)
			stream = calls;
		if (record.kind)
			stream_put(stream, &record);
	}
	must(stream_close(calls, &err) == 0 && stream_close(names, &err) == 0);
}

static void show(const struct view *view, const char *input, size_t variant)
{
	const char *operands[] = { input, input };
	const char *optional = variant & 1 && view == &vs_perf_view ? perf_path : "";
	struct given_flag flag = { &view->flag, view->flag.optional ? optional : "*" };
	CLEANUP(shelf_release) shelf inputs = { 0 };
	struct request request = {
		.inputs = { &input, 1, 1 },
		.operands = { operands, view->operands_max == 2 ? 2 : 0, 2 },
		.flags = { &flag, 1, 1 },
		.shelf = &inputs,
		.load = profile_load,
	};
	const struct arrangement arrangement = { .sort = variant & 2 ? "count" : NULL,
						 .filter = variant & 4 ? "*:*" : NULL };
	CLEANUP(page_release) struct page page = { 0 };
	struct error err;

	if (variant & 8)
		request.selection = (struct selection){ .from_ns = 1000, .to_ns = NS_PER_S };
	if (view->build(&request, &page, &err) < 0)
		return;
	page_arrange(&page, &arrangement, &err);
	render_json(&page, sink);
	render_text(&page, &(struct text_style){ .width = variant & 16 ? 40 : 80 }, sink);
}

static void export(const char *input, size_t variant)
{
	static const char *const words[] = { "pprof", "folded:wall", "firefox", "trace",
					     "paje",  "paraver",     "dot" };
	CLEANUP(shelf_release) shelf inputs = { 0 };
	const struct request request = { .inputs = { &input, 1, 1 },
					 .shelf = &inputs,
					 .load = profile_load };
	CLEANUP(freep) char *path = mem_format("%s/out.prv", folder);
	struct export_choice choice;
	struct error err;

	must(export_choose(words[variant % ARRAY_SIZE(words)], &choice));
	export_write(&choice, &request, NULL, path, &err);
	unlinkat(folder_fd, "out.prv", 0);
	unlinkat(folder_fd, "out.pcf", 0);
	unlinkat(folder_fd, "out.row", 0);
}

/* As scaler-top does. The second update finds nothing new. */
static void follow(void)
{
	struct follower *follower = follower_new(folder, FOLLOW_WINDOW_LEAST_NS);
	struct profile *profile;
	struct error err;

	for (int i = 0; i < 2 && follower_update(follower, &profile, &err) == 0 && profile; i++) {
		CLEANUP(present_release) struct present present;
		CLEANUP(page_release) struct page page = { 0 };

		present_init(&present, profile);
		page_deadlocks(&page, &present);
		page_presences(&page, profile, &present, true);
		page_stacks(&page, &present);
		render_text(&page, &(struct text_style){ .width = 80 }, sink);
	}
	follower_free(follower);
}

static void use(const char *input, bool is_current_format, size_t choice)
{
	size_t count = 0;

	while (views[count])
		count++;

	size_t which = choice % (count + 2), variant = choice / (count + 2);

	if (which < count)
		show(views[which], input, variant);
	else if (which == count)
		export(input, variant);
	else if (is_current_format)
		follow();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *perf = memmem(data, size, PERF_MAGIC, strlen(PERF_MAGIC));
	size_t records_size = perf ? (size_t)(perf - data) : size;

	if (folder_fd < 0)
		set_up();
	empty_folder();
	write_recording(cursor_over(data, records_size), perf);
	if (perf)
		write_file(RECORDING_PERF_FILE, perf, size - records_size);
	use(records_size ? folder : perf_path, !perf, size);
	return 0;
}
