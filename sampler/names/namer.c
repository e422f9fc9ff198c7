#include "sampler/names/namer.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"
#include "lib/formats/recording/stream.h"
#include "lib/symbols/symbols.h"
#include "sampler/names/kernel_names.h"
#include "sampler/names/object_names.h"

#define RECENT_BITS 14
#define FLUSH_INTERVAL_NS (500 * NS_PER_MS)
#define LINES_SLICE_NS (10 * NS_PER_MS) /* between looks at whether a CPU is spare */
#define LINES_REST 20 /* times as long as they took, which keeps them to 5% of one that is not */
#define CROWDED_NS (30 * NS_PER_MS) /* likewise, when none was, or no line was left */

/* Hands the thread an object's symbols, JIT code or an interpreted line; or else asks for a name.
 */
struct request {
	struct object_offset at;
	struct symbols *symbols;
	struct record_jit_code code;
	struct interpreted_line *line;
};

typedef VEC(struct request) request_list;

struct namer {
	/* The caller's. It spares the thread most repeats, in constant memory. */
	struct object_offset recent[1 << RECENT_BITS];
	pthread_t thread;
	bool has_news;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	request_list queue;
	bool finishing;
	bool endless; /* read without the lock */

	/* The thread's. */
	struct stream *stream;
	struct object_names objects;
	struct kernel_names kernel;
	int64_t next_look_ns;
	int64_t rested_ns; /* when lines may next take a CPU that is not spare */
};

static __thread bool reading_files;

/* A mapped file that someone truncates must not end the recording: it reads as zeroes instead. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
	size_t page_size = getpagesize();
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;

	(void)context;
	if (reading_files && info->si_code == BUS_ADRERR &&
	    mmap(page, page_size, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
		    page)
		return;
	signal(number, SIG_DFL);
	raise(number);
}

static void serve(struct namer *namer, const struct request *request)
{
	if (request->code.name) {
		stream_put(namer->stream,
			   &(struct record){ .kind = RECORD_JIT_CODE, .jit_code = request->code });
		free((char *)request->code.name);
	} else if (request->line) {
		object_names_write_interpreted(&namer->objects, request->line);
		free((char *)request->line->record.function);
		free((char *)request->line->record.file);
		free(request->line);
	} else if (request->symbols) {
		object_names_add(&namer->objects, request->at.object, request->symbols);
	} else if (request->at.object == OBJECT_KERNEL) {
		kernel_names_ask(&namer->kernel, namer->stream, request->at.offset);
	} else {
		object_names_ask(&namer->objects, request->at);
	}
}

/* Whether every thread that wants a CPU has one, this thread included. */
static bool has_spare_cpu(void)
{
	FILE *file = fopen("/proc/loadavg", "re");
	char text[128] = "";
	cpu_set_t cpus;

	if (file) {
		text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
		fclose(file);
	}
	text[strcspn(text, "/")] = '\0';

	const char *runnable = strrchr(text, ' ');

	return runnable && sched_getaffinity(0, sizeof(cpus), &cpus) == 0 &&
	       strtol(runnable, NULL, 10) <= CPU_COUNT(&cpus);
}

/*
 * Lines can take seconds, so while the program runs they get only a CPU that it does not want.
 * Returns when to look again: at once, if there may be more to do.
 */
static int64_t write_some_lines(struct namer *namer, int64_t deadline_ns)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC), end_ns = now_ns + LINES_SLICE_NS;

	if (namer->objects.lined == namer->objects.unlined.n)
		return deadline_ns;
	if (now_ns < namer->next_look_ns)
		return namer->next_look_ns;
	if (!(__atomic_load_n(&namer->endless, __ATOMIC_RELAXED) && end_ns >= namer->rested_ns) &&
	    !has_spare_cpu())
		return namer->next_look_ns = now_ns + CROWDED_NS;

	int64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	while (object_names_write_lines(&namer->objects) && clock_ns(CLOCK_MONOTONIC) < end_ns)
		continue;
	if (namer->objects.lined == namer->objects.unlined.n) /* more are to gather first */
		namer->next_look_ns = now_ns + CROWDED_NS;
	namer->rested_ns = end_ns + LINES_REST * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
	return 0;
}

/* Waits for requests until the deadline. False when no more will follow these. */
static bool take_requests(struct namer *namer, int64_t deadline_ns, request_list *out)
{
	struct timespec deadline = { deadline_ns / NS_PER_S, deadline_ns % NS_PER_S };

	pthread_mutex_lock(&namer->lock);
	if (!namer->queue.n && !namer->finishing)
		pthread_cond_clockwait(&namer->changed, &namer->lock, CLOCK_MONOTONIC, &deadline);

	bool more = !namer->finishing;

	*out = namer->queue;
	namer->queue = (request_list){ 0 };
	pthread_mutex_unlock(&namer->lock);
	return more;
}

/* Returns the next deadline. A failure is kept by the stream, for namer_finish. */
static int64_t flush_if_due(struct namer *namer, int64_t deadline_ns)
{
	int64_t now = clock_ns(CLOCK_MONOTONIC);
	struct error ignored;

	if (now < deadline_ns)
		return deadline_ns;
	stream_flush(namer->stream, &ignored);
	return now + FLUSH_INTERVAL_NS;
}

static void *work(void *context)
{
	struct namer *namer = context;
	int64_t deadline_ns = 0;

	reading_files = true;
	for (bool more = true; more;) {
		request_list requests;

		deadline_ns = flush_if_due(namer, deadline_ns);
		more = take_requests(namer, write_some_lines(namer, deadline_ns), &requests);
		vec_each(request, &requests) {
			serve(namer, request);
			deadline_ns = flush_if_due(namer, deadline_ns);
		}
		vec_free(&requests);
	}
	object_names_stop_waiting(&namer->objects);
	while (object_names_write_lines(&namer->objects))
		deadline_ns = flush_if_due(namer, deadline_ns);
	return NULL;
}

/* Returns 0 or an errno. */
static int start_thread(struct namer *namer)
{
	struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };
	pthread_attr_t attributes;
	sigset_t blocked;

	sigaction(SIGBUS, &action, NULL);
	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &blocked);

	int failure = pthread_create(&namer->thread, &attributes, work, namer);

	pthread_attr_destroy(&attributes);
	return failure;
}

int namer_start(int folder_fd, struct namer **out, struct error *err)
{
	CLEANUP(freep) struct namer *namer = NEW(struct namer);
	int rc = stream_create(folder_fd, RECORDING_NAMES_FILE, &namer->stream, err);

	if (rc < 0)
		return rc;
	namer->objects.stream = namer->stream;
	pthread_mutex_init(&namer->lock, NULL);
	pthread_cond_init(&namer->changed, NULL);

	int failure = start_thread(namer);

	if (failure) {
		stream_close(namer->stream, err);
		return error_set(err, -failure, "cannot start a thread: %s", strerror(failure));
	}
	*out = TAKE(namer);
	return 0;
}

void namer_expect_no_end(struct namer *namer)
{
	__atomic_store_n(&namer->endless, true, __ATOMIC_RELAXED);
}

static void send_request(struct namer *namer, struct request request)
{
	pthread_mutex_lock(&namer->lock);
	*vec_add(&namer->queue) = request;
	pthread_mutex_unlock(&namer->lock);
	namer->has_news = true;
}

void namer_wake(struct namer *namer)
{
	if (namer->has_news)
		pthread_cond_signal(&namer->changed);
	namer->has_news = false;
}

int namer_object(struct namer *namer, int64_t id, const struct mapping *mapping, struct error *err)
{
	struct request request = { .at.object = id };
	int rc = symbols_open_mapping(mapping, &request.symbols, err);

	if (rc == 0)
		send_request(namer, request);
	return rc;
}

void namer_offset(struct namer *namer, int64_t object, uint64_t offset)
{
	uint64_t hash = (offset ^ (uint64_t)object << 32) * 0x9e3779b97f4a7c15;
	struct object_offset *recent = &namer->recent[hash >> (64 - RECENT_BITS)];

	if (recent->object == object && recent->offset == offset)
		return;
	*recent = (struct object_offset){ object, offset };
	send_request(namer, (struct request){ .at = *recent });
}

void namer_code(struct namer *namer, const struct record_jit_code *code)
{
	struct request request = { .code = *code };

	request.code.name = mem_string(code->name);
	send_request(namer, request);
}

void namer_interpreted(struct namer *namer, const struct interpreted_line *line)
{
	struct interpreted_line *copy = NEW(struct interpreted_line);

	*copy = *line;
	copy->record.function = mem_string(line->record.function);
	copy->record.file = mem_string(line->record.file);
	send_request(namer, (struct request){ .line = copy });
}

int namer_finish(struct namer *namer, struct error *err)
{
	if (!namer)
		return 0;
	pthread_mutex_lock(&namer->lock);
	namer->finishing = true;
	pthread_mutex_unlock(&namer->lock);
	pthread_cond_signal(&namer->changed);
	pthread_join(namer->thread, NULL);

	int rc = stream_close(namer->stream, err);

	object_names_free(&namer->objects);
	kernel_names_free(&namer->kernel);
	free(namer);
	return rc;
}
