/* The stand-ins for MPI's functions. Each passes its call on as it is, but for an ignored status.
 */
#include <stdlib.h>
#include <string.h>

#include "interpose/mpi/mpi.h"

#define WORDS_MAX 12 /* of MPI_Sendrecv. A function with fewer never looks at the rest. */
#define FEW 16       /* requests of one call, which need no memory but the stack */
#define NONE (-1)

typedef int function_of_words(word, word, word, word, word, word, word, word, word, word, word,
			      word);

/* The numbers are places among the arguments, from 0; each handler says which it needs. */
struct function {
	const char *symbol;
	function_of_words *stand_in;
	int at[4];
	function_of_words *real;
	uint32_t name;
};

static int pass_on(const struct function *f, const word *a)
{
	return f->real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

static struct call begin(const struct function *f)
{
	struct call call = { .name = f->name };

	call.recorded = scaler_host->origin(&call.origin, f->name);
	return call;
}

/* From a buffer, a count, a type, a rank and a tag. */
static struct request send_of(const struct function *f, const word *a)
{
	long long size = 0;

	if ((int)a[1] > 0)
		mpi.Type_size_x(a[2], &size);
	return (struct request){ .kind = ARENA_SEND,
				 .name = f->name,
				 .rank = (int)a[3],
				 .tag = (int)a[4],
				 .bytes = size > 0 ? (uint64_t)size * (uint32_t)a[1] : 0 };
}

static struct request receive_of(const struct function *f, word rank, word tag)
{
	return (struct request){
		.kind = ARENA_RECEIVE, .name = f->name, .rank = (int)rank, .tag = (int)tag
	};
}

static int transmit(const struct function *f, word *a)
{
	struct call call = begin(f);
	int rc = pass_on(f, a);

	if (!rc)
		request_do(send_of(f, a), a[5], &call, NULL);
	return rc;
}

/* The source; the communicator; the status; and a flag that says whether there was a message. */
static int take(const struct function *f, word *a, enum arena_operation_kind kind, bool sends)
{
	_Alignas(word) char status[STATUS_SIZE_MAX];
	bool polls = f->at[3] != NONE;
	struct call call = polls ? (struct call){ 0 } : begin(f);
	word asked = a[f->at[2]], filled = asked == abi.no_status ? (word)status : asked;

	a[f->at[2]] = filled;

	int rc = pass_on(f, a);
	struct request request = receive_of(f, a[f->at[0]], ANY_TAG);

	a[f->at[2]] = asked;
	if (rc || (polls && !*(int *)a[f->at[3]]))
		return rc;
	if (polls)
		call = begin(f);
	if (sends)
		request_do(send_of(f, a), a[f->at[1]], &call, NULL);
	request.kind = kind;
	request_do(request, a[f->at[1]], &call, (void *)filled);
	return rc;
}

static int receive(const struct function *f, word *a)
{
	return take(f, a, ARENA_RECEIVE, false);
}

static int probe(const struct function *f, word *a)
{
	return take(f, a, ARENA_PROBE, false);
}

static int exchange(const struct function *f, word *a)
{
	return take(f, a, ARENA_RECEIVE, true);
}

/* Whether it sends; and whether it is persistent. */
static int post(const struct function *f, word *a)
{
	int rc = pass_on(f, a);

	if (rc)
		return rc;

	struct request request = f->at[0] ? send_of(f, a) : receive_of(f, a[3], a[4]);

	request.handle = handle_in(a[6], 0);
	request.persistent = f->at[1];
	request_keep(request, a[5], &(struct call){ 0 });
	return rc;
}

/* The count, or NONE for one; and the requests. */
static int start(const struct function *f, word *a)
{
	struct call call = begin(f);
	int rc = pass_on(f, a), count = f->at[0] == NONE ? 1 : (int)a[f->at[0]];

	for (int i = 0; !rc && i < count; i++)
		request_start(handle_in(a[f->at[1]], i), &call);
	return rc;
}

static int free_request(const struct function *f, word *a)
{
	if (a[0])
		request_forget(handle_in(a[0], 0));
	return pass_on(f, a);
}

/* What the forms of MPI_Wait and MPI_Test have, where they have it. */
struct waiting {
	int count;
	word requests, *statuses;
	const int *flag, *done_count, *indices;
};

static void find_completed(const struct waiting *w, const word *handles, struct completion *done,
			   uint64_t serial, struct call *call)
{
	int count = w->done_count ? *w->done_count : w->indices ? 1 : w->count, known = 0;

	for (int i = 0; i < count; i++) {
		int index = w->indices ? w->indices[i] : i;

		if (index >= 0 && index < w->count)
			done[known++] = (struct completion){ .handle = handles[index],
							     .status = (char *)*w->statuses +
								       i * abi.status_size };
	}
	requests_complete(done, known, serial, call);
}

/* The call clears the handles that it completes, so they are copied first. */
static int await(const struct function *f, word *a, const struct waiting *w, bool blocks)
{
	enum {
		EACH = (sizeof(struct completion) + STATUS_SIZE_MAX) / sizeof(word) + 1
	};
	word few[FEW * EACH];
	uint64_t serial;

	if (!requests_pending(&serial) || w->count <= 0 || !w->requests)
		return pass_on(f, a);

	size_t count = w->count;
	word *handles = count > FEW ? malloc(count * EACH * sizeof(word)) : few;

	if (!handles)
		return pass_on(f, a);

	struct completion *done = (struct completion *)(handles + count);
	struct call call = blocks ? begin(f) : (struct call){ .name = f->name };

	for (size_t i = 0; i < count; i++)
		handles[i] = handle_in(w->requests, i);
	if (*w->statuses == abi.no_status)
		*w->statuses = (word)(done + count);

	int rc = pass_on(f, a);

	if (!rc && (!w->flag || *w->flag))
		find_completed(w, handles, done, serial, &call);
	if (handles != few)
		free(handles);
	return rc;
}

/* For these four: whether it is a test, which has a flag before its statuses. */
static int await_one(const struct function *f, word *a)
{
	int tests = f->at[0];

	return await(
		f, a,
		&(struct waiting){ 1, a[0], &a[1 + tests], .flag = tests ? (int *)a[1] : NULL },
		!tests);
}

static int await_all(const struct function *f, word *a)
{
	int tests = f->at[0];

	return await(f, a,
		     &(struct waiting){ (int)a[0], a[1], &a[2 + tests],
					.flag = tests ? (int *)a[2] : NULL },
		     !tests);
}

static int await_any(const struct function *f, word *a)
{
	int tests = f->at[0];

	return await(f, a,
		     &(struct waiting){ (int)a[0], a[1], &a[3 + tests], tests ? (int *)a[3] : NULL,
					.indices = (int *)a[2] },
		     !tests);
}

static int await_some(const struct function *f, word *a)
{
	return await(f, a,
		     &(struct waiting){ (int)a[0], a[1], &a[4], NULL, (int *)a[2], (int *)a[3] },
		     !f->at[0]);
}

/* The communicator; whether it holds all until the last has come; and a count that must not be 0.
 */
static struct request collective_of(const struct function *f, const word *a)
{
	return (struct request){ .kind = ARENA_COLLECTIVE,
				 .name = f->name,
				 .rank = f->at[1] && (!f->at[2] || (int)a[f->at[2]] > 0) };
}

static int collective(const struct function *f, word *a)
{
	struct call call = begin(f);
	int rc = pass_on(f, a);

	if (!rc)
		request_do(collective_of(f, a), a[f->at[0]], &call, NULL);
	return rc;
}

static int post_collective(const struct function *f, word *a)
{
	int rc = pass_on(f, a);

	if (rc)
		return rc;

	struct request request = collective_of(f, a);

	request.handle = handle_in(a[f->at[0] + 1], 0);
	request_keep(request, a[f->at[0]], &(struct call){ 0 });
	return rc;
}

/* The world cannot be asked about afterwards. Of a process that is wrong to call it, nothing can.
 */
static int finalize(const struct function *f, word *a)
{
	int (*has_begun)(int *) = library_function("Initialized");
	int (*has_ended)(int *) = library_function("Finalized");
	int begun = 0, ended = 0;

	if (!has_begun || !has_ended || has_begun(&begun) || has_ended(&ended) || !begun || ended)
		return pass_on(f, a);

	word world = library_world();

	pthread_mutex_lock(&lock);

	bool is_known = group_of(world);

	pthread_mutex_unlock(&lock);

	struct call call = begin(f);
	int rc = pass_on(f, a);

	if (!rc && is_known)
		request_do(collective_of(f, a), world, &call, NULL);
	return rc;
}

/* The new communicator; and whether the call is a collective of its first argument. */
static int create(const struct function *f, word *a)
{
	struct call call = begin(f);
	int rc = pass_on(f, a);

	if (!rc && f->at[1])
		request_do((struct request){ .kind = ARENA_COLLECTIVE, .name = f->name }, a[0],
			   &call, NULL);
	if (!rc && handle_in(a[f->at[0]], 0) != library_no_communicator()) {
		pthread_mutex_lock(&lock);
		group_add(handle_in(a[f->at[0]], 0));
		pthread_mutex_unlock(&lock);
	}
	return rc;
}

static int destroy(const struct function *f, word *a)
{
	pthread_mutex_lock(&lock);
	if (a[0])
		group_forget(handle_in(a[0], 0));
	pthread_mutex_unlock(&lock);
	return pass_on(f, a);
}

/* clang-format off */
#define SENDS(X, Blocking, Immediate) \
	X(Blocking, transmit, 0) X(Immediate, transmit, 0) X(Blocking##_init, post, true, true)
#define COLLECTIVES(X, Blocking, Immediate, ...) \
	X(Blocking, collective, __VA_ARGS__) X(Immediate, post_collective, __VA_ARGS__)
#define FUNCTIONS(X) \
	SENDS(X, Send, Isend) \
	SENDS(X, Ssend, Issend) \
	SENDS(X, Bsend, Ibsend) \
	SENDS(X, Rsend, Irsend) \
	X(Recv, receive, 3, 5, 6, NONE) \
	X(Mprobe, receive, 0, 2, 4, NONE) \
	X(Improbe, receive, 0, 2, 5, 3) \
	X(Probe, probe, 0, 2, 3, NONE) \
	X(Sendrecv, exchange, 8, 10, 11, NONE) \
	X(Sendrecv_replace, exchange, 5, 7, 8, NONE) \
	X(Irecv, post, false, false) \
	X(Recv_init, post, false, true) \
	X(Start, start, NONE, 0) \
	X(Startall, start, 0, 1) \
	X(Request_free, free_request, 0) \
	X(Wait, await_one, false) X(Test, await_one, true) \
	X(Waitall, await_all, false) X(Testall, await_all, true) \
	X(Waitany, await_any, false) X(Testany, await_any, true) \
	X(Waitsome, await_some, false) X(Testsome, await_some, true) \
	COLLECTIVES(X, Barrier, Ibarrier, 0, true) \
	COLLECTIVES(X, Allreduce, Iallreduce, 5, true, 2) \
	COLLECTIVES(X, Bcast, Ibcast, 4) \
	COLLECTIVES(X, Reduce, Ireduce, 6) \
	COLLECTIVES(X, Gather, Igather, 7) \
	COLLECTIVES(X, Gatherv, Igatherv, 8) \
	COLLECTIVES(X, Scatter, Iscatter, 7) \
	COLLECTIVES(X, Scatterv, Iscatterv, 8) \
	COLLECTIVES(X, Allgather, Iallgather, 6) \
	COLLECTIVES(X, Allgatherv, Iallgatherv, 7) \
	COLLECTIVES(X, Alltoall, Ialltoall, 6) \
	COLLECTIVES(X, Alltoallv, Ialltoallv, 8) \
	COLLECTIVES(X, Alltoallw, Ialltoallw, 8) \
	COLLECTIVES(X, Reduce_scatter, Ireduce_scatter, 5) \
	COLLECTIVES(X, Reduce_scatter_block, Ireduce_scatter_block, 5) \
	COLLECTIVES(X, Scan, Iscan, 5) \
	COLLECTIVES(X, Exscan, Iexscan, 5) \
	X(Finalize, finalize, 0) \
	X(Comm_dup, create, 1, true) \
	X(Comm_dup_with_info, create, 2, true) \
	X(Comm_create, create, 2, true) \
	X(Comm_create_group, create, 3, false) \
	X(Comm_split, create, 3, true) \
	X(Comm_split_type, create, 4, true) \
	X(Cart_create, create, 5, true) \
	X(Cart_sub, create, 2, true) \
	X(Graph_create, create, 5, true) \
	X(Dist_graph_create, create, 8, true) \
	X(Dist_graph_create_adjacent, create, 9, true) \
	X(Intercomm_create, create, 5, true) \
	X(Intercomm_merge, create, 2, true) \
	X(Comm_free, destroy, 0) \
	X(Comm_disconnect, destroy, 0)
/* clang-format on */

#define DEFINE(Name, handler, ...)                                                             \
	static function_of_words stand_in_for_##Name;                                          \
	static struct function function_##Name = { "MPI_" #Name, stand_in_for_##Name,          \
						   .at = { __VA_ARGS__ } };                    \
	static int stand_in_for_##Name(word a, word b, word c, word d, word e, word f, word g, \
				       word h, word i, word j, word k, word l)                 \
	{                                                                                      \
		return handler(&function_##Name,                                               \
			       (word[WORDS_MAX]){ a, b, c, d, e, f, g, h, i, j, k, l });       \
	}
#define LIST(Name, ...) &function_##Name,

FUNCTIONS(DEFINE)

static bool is_open;

static void open_library(void)
{
	is_open = library_open();
}

void *scaler_wrap(const char *symbol)
{
	static struct function *const functions[] = { FUNCTIONS(LIST) NULL };
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_library);
	symbol += *symbol == 'P';
	for (struct function *const *f = functions; is_open && *f; f++) {
		if (strcmp((*f)->symbol, symbol) != 0)
			continue;
		(*f)->name = scaler_host->name(symbol);
		(*f)->real = library_function(symbol + strlen("MPI_"));
		return (*f)->real ? (*f)->stand_in : NULL;
	}
	return NULL;
}
