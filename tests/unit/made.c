#include "tests/unit/made.h"

#include <fcntl.h>
#include <stdio.h>

#include "lib/base/error.h"
#include "lib/formats/perfdata/writer.h"
#include "lib/formats/recording/stream.h"
#include "tests/unit/support.h"

#define RUN_SPACING_NS (1000 * NS_PER_S)
#define OBJECT_SIZE 0x10000
#define FIRST_OFFSET 0x1000
#define FUNCTION_SIZE 0x100

static const struct {
	const char *name, *path;
} objects[] = {
	[MADE_MAIN] = { "main", "/made/main" },
	[MADE_LIBC] = { "libc.so.6", "/made/libc.so.6" },
	[MADE_LIBA] = { "liba.so.1", "/made/liba.so.1.2" },
	[MADE_LIBB] = { "libb.so", "/made/libb.so" },
	[MADE_SHIM] = { "shim.so", "/made/shim.so" },
	[MADE_VDSO] = { "[vdso]", "[vdso]" },
	[MADE_ANON] = { NULL, "//anon" },
};

static const struct {
	const char *name;
	enum perf_meaning meaning;
	uint32_t type;
	uint64_t config;
} events[] = {
	{ "task-clock", PERF_MEANS_CLOCK, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "page-faults", PERF_MEANS_PAGE_FAULTS, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "cycles", PERF_MEANS_CYCLES, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", PERF_MEANS_INSTRUCTIONS, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-misses", PERF_MEANS_CACHE_MISSES, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branch-misses", PERF_MEANS_BRANCH_MISSES, PERF_TYPE_HARDWARE,
	  PERF_COUNT_HW_BRANCH_MISSES },
};

static struct {
	const char *folder;
	struct stream *calls, *names;
	struct perf_writer *perf;
	int64_t runs;
	bool hybrid, format_2;
	struct profile *profile;
} made;

static struct error err;

#define MUST(call) ck_assert_msg((call) == 0, "%s", err.message)

void made_put(const struct record *record)
{
	bool is_name = record->kind == RECORD_FUNCTION || record->kind == RECORD_LINE;

	stream_put(is_name ? made.names : made.calls, record);
}

int64_t made_time(int64_t ns)
{
	return made.runs * RUN_SPACING_NS + ns;
}

static void begin_recording(void)
{
	const char *format = made.format_2 ? RECORDING_MAGIC "2\n" : RECORDING_MAGIC "1\n";

	made.folder = scratch_folder("made");
	scratch_file("made/" RECORDING_FORMAT_FILE, format, strlen(format));

	CLEANUP(fd_closep) int folder = open(made.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	MUST(stream_create(folder, RECORDING_CALLS_FILE, &made.calls, &err));
	MUST(stream_create(folder, RECORDING_NAMES_FILE, &made.names, &err));
	MADE(FACT, fact, "arg", "./main");
	for (int id = MADE_MAIN; id < MADE_ANON; id++) {
		MADE(OBJECT, object, id, id == MADE_SHIM ? OBJECT_SHIM : 0, objects[id].name,
		     objects[id].path, "");
		MADE(FUNCTION, function, id, FIRST_OFFSET, FUNCTION_SIZE, "first");
		MADE(FUNCTION, function, id, FIRST_OFFSET + FUNCTION_SIZE, FUNCTION_SIZE, "second");
	}
	MADE(SITE, site, .id = MADE_ROOT, .flags = SITE_ROOT, .callee = MADE_MAIN);
}

static void map_object(int id)
{
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, size, offset;
		char path[32];
		uint32_t id_pid, id_tid;
		uint64_t time, id;
	} map = {
		.header = { PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, sizeof(map) },
		.pid = MADE_PID,
		.tid = MADE_PID,
		.start = (uint64_t)id * OBJECT_SIZE,
		.size = OBJECT_SIZE,
		.id_pid = MADE_PID,
		.id_tid = MADE_PID,
		.time = made_time(0),
		.id = PERF_MEANS_CLOCK,
	};

	snprintf(map.path, sizeof(map.path), "%s", objects[id].path);
	perf_writer_add(made.perf, &map);
}

/* Each event's id is its meaning. */
static void begin_perf(const char *name)
{
	CLEANUP(freep) char *path = mem_format("%s/%s", made.folder, name);
	struct perf_event list[2 * ARRAY_SIZE(events)];
	uint64_t ids[ARRAY_SIZE(list)];
	char names[ARRAY_SIZE(list)][64];
	size_t count = 0;

	for (size_t at = 0; at < ARRAY_SIZE(list); at++) {
		size_t i = at % ARRAY_SIZE(events);
		bool small = at != i, by_kind = made.hybrid && events[i].type == PERF_TYPE_HARDWARE;

		if (small && (!by_kind || events[i].meaning == PERF_MEANS_CACHE_MISSES))
			continue;
		snprintf(names[at], sizeof(*names),
			 by_kind ? small ? "cpu_atom/%s/" : "cpu_core/%s/" : "%s", events[i].name);
		ids[at] = events[i].meaning + (small ? MADE_ON_ATOM : 0);
		list[count++] = (struct perf_event){
			.name = names[at],
			.meaning = events[i].meaning,
			.attr = { .size = sizeof(struct perf_event_attr),
				  .type = events[i].type,
				  .config = events[i].config,
				  .sample_period = MS,
				  .sample_id_all = 1,
				  .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
						 PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						 PERF_SAMPLE_PERIOD },
			.ids = &ids[at],
			.n_ids = 1,
		};
	}
	MUST(perf_writer_open(path, list, count, NULL, 0, &made.perf, &err));
	for (int id = MADE_MAIN; id <= MADE_ANON; id++)
		map_object(id);
}

void made_hybrid(void)
{
	made.hybrid = true;
}

void made_in_format_2(void)
{
	made.format_2 = true;
}

void made_run(bool perf)
{
	CLEANUP(freep)
	char *name = made.runs ? mem_format(RECORDING_PERF_FILE ".%d", (int)made.runs + 1)
			       : mem_string(RECORDING_PERF_FILE);

	if (!made.runs++)
		begin_recording();
	MUST(perf_writer_close(TAKE(made.perf), &err));
	if (perf && !made.format_2)
		begin_perf(name);
	MADE(RUN, run, .start_ns = made_time(0), .pid = MADE_PID, .flags = perf ? RUN_SWITCHES : 0,
	     .cpus = 2, .perf_file = perf ? name : "");
	for (size_t i = 0; perf && made.format_2 && i < ARRAY_SIZE(events); i++)
		MADE(EVENT, event, events[i].meaning, events[i].type, (int64_t)events[i].config,
		     events[i].name);
	MADE(PROCESS, process, MADE_PID, 1, made_time(0), MADE_MAIN);
	MADE(THREAD, thread, made.runs, MADE_PID, MADE_PID, made_time(0), 0, .name = "main");
}

void made_site(int64_t id, enum made_object caller, enum made_object callee, const char *symbol)
{
	MADE(SITE, site, .id = id, .caller = caller, .callee = callee,
	     .return_offset = FIRST_OFFSET + 5, .symbol = symbol);
}

static uint32_t tid_of(int64_t thread)
{
	return (uint32_t)(MADE_PID + thread - made.runs);
}

void made_thread(int64_t id, const char *name)
{
	MADE(THREAD, thread, id, MADE_PID, tid_of(id), made_time(0), made.runs, .name = name);
}

void made_epoch(int64_t end_ns)
{
	MADE(EPOCH, epoch, .end_ns = made_time(end_ns));
}

void made_mark(int64_t thread, int64_t site, int64_t ns)
{
	MADE(MARK, mark, thread, site, made_time(ns));
}

void made_calls(int64_t thread, int64_t site, int64_t count, int64_t ns)
{
	MADE(CALLS, calls, thread, site, .count = count, .timed = count, .total_ns = count ? ns : 0,
	     .context_ns = ns, .max_ns = count ? ns / count : 0);
}

void made_sample(int64_t thread, enum made_object object, enum perf_meaning meaning, int64_t ns,
		 uint64_t period)
{
	struct {
		struct perf_event_header header;
		uint64_t id, ip;
		uint32_t pid, tid;
		uint64_t time, period;
	} sample = {
		.header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample) },
		.id = meaning,
		.ip = (uint64_t)object * OBJECT_SIZE + FIRST_OFFSET + 8,
		.pid = MADE_PID,
		.tid = tid_of(thread),
		.time = made_time(ns),
		.period = period,
	};

	perf_writer_add(made.perf, &sample);
}

void made_samples(int64_t thread, enum made_object object, int64_t from_ns, int64_t to_ns)
{
	for (int64_t ns = from_ns + MS / 2; ns < to_ns; ns += MS)
		made_sample(thread, object, PERF_MEANS_CLOCK, ns, MS);
}

void made_run_end(int64_t ns, int64_t system_ns)
{
	MADE(RUN_END, run_end, .end_ns = made_time(ns), .system_ns = system_ns);
}

const char *made_close(void)
{
	MUST(perf_writer_close(TAKE(made.perf), &err));
	MUST(stream_close(TAKE(made.calls), &err));
	MUST(stream_close(TAKE(made.names), &err));
	return made.folder;
}

struct profile *made_load(const struct load_options *options)
{
	profile_free(TAKE(made.profile));
	MUST(profile_load(made_close(), options ? options : &(struct load_options){ 0 },
			  &made.profile, &err));
	return made.profile;
}
