#include "sampler/names/namer.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/table.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"
#include "lib/formats/recording/stream.h"
#include "lib/symbols/symbols.h"

#define RECENT_BITS 14
#define FLUSH_INTERVAL_NS (500 * NS_PER_MS)

struct location {
	int64_t object;
	uint64_t offset;
};

/* Hands the thread an object's symbols, or JIT code with its name; or else asks for a name. */
struct request {
	struct location at;
	struct symbols *symbols;
	struct record_jit_code code;
};

typedef VEC(struct request) request_list;

struct object {
	int64_t id;
	struct symbols *symbols;
	UT_hash_handle hh;
};

struct written {
	struct location start;
	UT_hash_handle hh;
};

struct namer {
	/* The caller's. It spares the thread most repeats, in constant memory. */
	struct location recent[1 << RECENT_BITS];
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	request_list queue;
	bool finishing;

	/* The thread's. */
	struct stream *stream;
	struct object *objects;
	struct written *written;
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

static void write_function(struct namer *namer, int64_t object, const struct symbol *symbol)
{
	struct location start;
	struct written *written;

	memset(&start, 0, sizeof(start));
	start.object = object;
	start.offset = symbol->offset;
	HASH_FIND(hh, namer->written, &start, sizeof(start), written);
	if (written)
		return;
	written = NEW(struct written);
	written->start = start;
	HASH_ADD(hh, namer->written, start, sizeof(start), written);
	stream_put(namer->stream, &(struct record){ .kind = RECORD_FUNCTION,
						    .function = { .object = object,
								  .offset = (int64_t)symbol->offset,
								  .size = (int64_t)symbol->size,
								  .name = symbol->name } });
}

static void serve(struct namer *namer, const struct request *request)
{
	struct object *object;
	struct symbol symbol;

	HASH_FIND(hh, namer->objects, &request->at.object, sizeof(object->id), object);
	if (request->code.name) {
		stream_put(namer->stream,
			   &(struct record){ .kind = RECORD_JIT_CODE, .jit_code = request->code });
		free((char *)request->code.name);
	} else if (request->symbols) {
		if (!object) {
			object = NEW(struct object);
			object->id = request->at.object;
			HASH_ADD(hh, namer->objects, id, sizeof(object->id), object);
		}
		symbols_close(object->symbols);
		object->symbols = request->symbols;
	} else if (object && !symbols_stale(object->symbols) &&
		   symbols_find(object->symbols, request->at.offset, &symbol)) {
		write_function(namer, object->id, &symbol);
	}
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
		more = take_requests(namer, deadline_ns, &requests);
		vec_each(request, &requests) {
			serve(namer, request);
			deadline_ns = flush_if_due(namer, deadline_ns);
		}
		vec_free(&requests);
	}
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

static void send_request(struct namer *namer, struct request request)
{
	pthread_mutex_lock(&namer->lock);
	*vec_add(&namer->queue) = request;
	pthread_mutex_unlock(&namer->lock);
	pthread_cond_signal(&namer->changed);
}

int namer_object(struct namer *namer, int64_t id, const char *path, const char *build_id,
		 struct error *err)
{
	struct request request = { .at.object = id };
	int rc = symbols_open(path, build_id, &request.symbols, err);

	if (rc == 0)
		send_request(namer, request);
	return rc;
}

void namer_offset(struct namer *namer, int64_t object, uint64_t offset)
{
	uint64_t hash = (offset ^ (uint64_t)object << 32) * 0x9e3779b97f4a7c15;
	struct location *recent = &namer->recent[hash >> (64 - RECENT_BITS)];

	if (recent->object == object && recent->offset == offset)
		return;
	*recent = (struct location){ object, offset };
	send_request(namer, (struct request){ .at = *recent });
}

void namer_code(struct namer *namer, const struct record_jit_code *code)
{
	struct request request = { .code = *code };

	request.code.name = mem_string(code->name);
	send_request(namer, request);
}

static void free_object(struct object *object)
{
	symbols_close(object->symbols);
	free(object);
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

	TABLE_FREE(namer->objects, free_object);
	TABLE_FREE(namer->written, free);
	free(namer);
	return rc;
}
