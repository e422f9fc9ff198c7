/*
 * The stand-ins for the functions that begin messages and collectives, or make communicators. Each
 * passes its call on as it is, but for an ignored status.
 */
#include "interpose/mpi/mpi.h"

#define WORDS_MAX 12 /* of MPI_Sendrecv. A function with fewer never looks at the rest. */

typedef int function_of_words(word, word, word, word, word, word, word, word, word, word, word,
			      word);

static int pass_on(const struct function *f, const word *a)
{
	return ((function_of_words *)f->real)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8],
					      a[9], a[10], a[11]);
}

static int64_t count_of(const struct function *f, word argument)
{
	return f->is_large ? (int64_t)argument : (int)argument;
}

/* From a buffer, a count, a type, a rank and a tag. */
static struct request send_of(const struct function *f, const word *a)
{
	long long size = 0;

	if (count_of(f, a[1]) > 0)
		mpi.Type_size_x(a[2], &size);
	return (struct request){ .kind = ARENA_SEND,
				 .name = f->name,
				 .rank = (int)a[3],
				 .tag = (int)a[4],
				 .bytes = size > 0 ? (uint64_t)size * count_of(f, a[1]) : 0 };
}

static struct request receive_of(const struct function *f, word rank, word tag)
{
	return (struct request){
		.kind = ARENA_RECEIVE, .name = f->name, .rank = (int)rank, .tag = (int)tag
	};
}

static int transmit(const struct function *f, word *a)
{
	struct call call = call_begin(f, true);
	int rc = pass_on(f, a);

	if (rc)
		return rc;

	struct request request = send_of(f, a);

	requests_do(&request, 1, a[5], &call, NULL);
	return rc;
}

/* The source; the communicator; the status; and a flag that says whether there was a message. */
static int take(const struct function *f, word *a, enum arena_operation_kind kind, bool sends)
{
	_Alignas(word) char status[STATUS_SIZE_MAX];
	bool polls = f->at[3] != NONE;
	struct call call = polls ? (struct call){ 0 } : call_begin(f, true);
	word asked = a[f->at[2]], filled = asked == abi.no_status ? (word)status : asked;

	a[f->at[2]] = filled;

	int rc = pass_on(f, a);

	a[f->at[2]] = asked;
	if (rc)
		return call_failed(rc);
	if (polls && !*(int *)a[f->at[3]])
		return rc;
	if (polls)
		call = call_begin(f, false);

	struct request taken = receive_of(f, a[f->at[0]], ANY_TAG);

	taken.kind = kind;
	if (sends)
		requests_do((struct request[]){ send_of(f, a), taken }, 2, a[f->at[1]], &call,
			    (void *)filled);
	else
		requests_do(&taken, 1, a[f->at[1]], &call, (void *)filled);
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
	struct call call = f->at[0] && !f->at[1] ? call_begin(f, false) : (struct call){ 0 };
	int rc = pass_on(f, a);

	if (rc)
		return rc;

	struct request request = f->at[0] ? send_of(f, a) : receive_of(f, a[3], a[4]);

	request.handle = handle_in(a[6], 0);
	request.persistent = f->at[1];
	request_keep(&request, a[5], &call);
	return rc;
}

/*
 * The source, which its tag, the communicator and the request follow. MPICH 4.0 leaves the status
 * of such a request unset.
 */
static int post_exchange(const struct function *f, word *a)
{
	struct call call = call_begin(f, false);
	const word *rest = a + f->at[0];
	int rc = pass_on(f, a);

	if (rc)
		return rc;

	struct request sent = send_of(f, a), request = receive_of(f, rest[0], rest[1]);

	requests_do(&sent, 1, rest[2], &call, NULL);
	request.handle = handle_in(rest[3], 0);
	request.has_no_status = true;
	if (request.rank == abi.any_source || request.tag == ANY_TAG)
		scaler_host->warn(
			"what MPI_Isendrecv takes with a wildcard is unknown, so --messages "
			"pairs later ones of that sender and tag wrongly");
	else
		request_keep(&request, rest[2], &call);
	return rc;
}

/* The count, or NONE for one; and the requests. */
static int start(const struct function *f, word *a)
{
	struct call call = call_begin(f, false);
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

/* The communicator; whether it holds all until the last has come; and a count that must not be 0.
 */
static struct request collective_of(const struct function *f, const word *a)
{
	return (struct request){ .kind = ARENA_COLLECTIVE,
				 .name = f->name,
				 .rank = f->at[1] && (!f->at[2] || count_of(f, a[f->at[2]]) > 0) };
}

static int meet(const struct function *f, word *a, struct request request, word communicator)
{
	struct call call = call_begin(f, true);
	int rc = pass_on(f, a);

	if (!rc)
		requests_do(&request, 1, communicator, &call, NULL);
	return rc;
}

static int collective(const struct function *f, word *a)
{
	return meet(f, a, collective_of(f, a), a[f->at[0]]);
}

/* A persistent one has an info between its communicator and its request. */
static int keep_collective(const struct function *f, word *a, bool persistent)
{
	int rc = pass_on(f, a);

	if (rc)
		return rc;

	struct request request = collective_of(f, a);

	request.handle = handle_in(a[f->at[0] + 1 + persistent], 0);
	request.persistent = persistent;
	request_keep(&request, a[f->at[0]], &(struct call){ 0 });
	return rc;
}

static int post_collective(const struct function *f, word *a)
{
	return keep_collective(f, a, false);
}

static int prepare_collective(const struct function *f, word *a)
{
	return keep_collective(f, a, true);
}

/* The world cannot be asked about afterwards. */
static int finalize(const struct function *f, word *a)
{
	if (!library_has_world())
		return pass_on(f, a);

	word world = library_world();

	pthread_mutex_lock(&lock);
	group_of(world);
	pthread_mutex_unlock(&lock);
	return meet(f, a, collective_of(f, a), world);
}

/* The groups of a session may not be compared with the world's. */
static int begin_session(const struct function *f, word *a)
{
	pthread_mutex_lock(&lock);
	if (library_has_world())
		group_of(library_world());
	groups_are_closed = true;
	pthread_mutex_unlock(&lock);
	return pass_on(f, a);
}

/* The new communicator; whether it is a collective of its first argument; and that its parent. */
static int create(const struct function *f, word *a)
{
	struct request request = { .kind = ARENA_COLLECTIVE, .name = f->name };
	int rc = f->at[1] ? meet(f, a, request, a[0]) : pass_on(f, a);

	pthread_mutex_lock(&lock);
	if (!rc && library_has_world() && handle_in(a[f->at[0]], 0) != library_no_communicator())
		group_add(handle_in(a[f->at[0]], 0), f->at[2] ? group_of(handle_of(a[0])) : NULL);
	pthread_mutex_unlock(&lock);
	return rc;
}

/* The new communicator, which the request follows. It cannot be asked about until that is done. */
static int post_twin(const struct function *f, word *a)
{
	int rc = pass_on(f, a);

	if (rc)
		return rc;

	struct request request = { .kind = ARENA_COLLECTIVE,
				   .name = f->name,
				   .handle = handle_in(a[f->at[0] + 1], 0) };

	request_keep(&request, a[0], &(struct call){ 0 });
	pthread_mutex_lock(&lock);

	const struct group *parent = group_of(handle_of(a[0]));

	if (parent)
		group_add_twin(handle_in(a[f->at[0]], 0), parent);
	pthread_mutex_unlock(&lock);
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
#define COUNTED(X, Name, ...) X(Name, __VA_ARGS__) X(Name##_c, __VA_ARGS__)
#define SENDS(X, Blocking, Immediate) \
	COUNTED(X, Blocking, transmit, 0) \
	COUNTED(X, Immediate, post, true, false) \
	COUNTED(X, Blocking##_init, post, true, true)
#define COLLECTIVES(X, Blocking, Immediate, ...) \
	COUNTED(X, Blocking, collective, __VA_ARGS__) \
	COUNTED(X, Immediate, post_collective, __VA_ARGS__) \
	COUNTED(X, Blocking##_init, prepare_collective, __VA_ARGS__)
#define FUNCTIONS(X) \
	SENDS(X, Send, Isend) \
	SENDS(X, Ssend, Issend) \
	SENDS(X, Bsend, Ibsend) \
	SENDS(X, Rsend, Irsend) \
	COUNTED(X, Recv, receive, 3, 5, 6, NONE) \
	X(Mprobe, receive, 0, 2, 4, NONE) \
	X(Improbe, receive, 0, 2, 5, 3) \
	X(Probe, probe, 0, 2, 3, NONE) \
	COUNTED(X, Sendrecv, exchange, 8, 10, 11, NONE) \
	COUNTED(X, Sendrecv_replace, exchange, 5, 7, 8, NONE) \
	COUNTED(X, Isendrecv, post_exchange, 8) \
	COUNTED(X, Isendrecv_replace, post_exchange, 5) \
	COUNTED(X, Irecv, post, false, false) \
	COUNTED(X, Recv_init, post, false, true) \
	X(Start, start, NONE, 0) \
	X(Startall, start, 0, 1) \
	X(Request_free, free_request, 0) \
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
	X(Session_init, begin_session, 0) \
	X(Comm_dup, create, 1, true, true) \
	X(Comm_dup_with_info, create, 2, true, true) \
	X(Comm_idup, post_twin, 1) \
	X(Comm_idup_with_info, post_twin, 2) \
	X(Comm_create, create, 2, true, true) \
	X(Comm_create_group, create, 3, false) \
	X(Comm_split, create, 3, true, true) \
	X(Comm_split_type, create, 4, true, true) \
	X(Cart_create, create, 5, true, true) \
	X(Cart_sub, create, 2, true, true) \
	X(Graph_create, create, 5, true, true) \
	X(Dist_graph_create, create, 8, true, true) \
	X(Dist_graph_create_adjacent, create, 9, true, true) \
	X(Intercomm_create, create, 5, true) \
	X(Intercomm_merge, create, 2, true, true) \
	X(Comm_free, destroy, 0) \
	X(Comm_disconnect, destroy, 0)
/* clang-format on */

#define DEFINE(Name, handler, ...)                                                             \
	static function_of_words stand_in_for_##Name;                                          \
	static struct function function_##Name = { #Name, stand_in_for_##Name,                 \
						   .at = { __VA_ARGS__ } };                    \
	static int stand_in_for_##Name(word a, word b, word c, word d, word e, word f, word g, \
				       word h, word i, word j, word k, word l)                 \
	{                                                                                      \
		return handler(&function_##Name,                                               \
			       (word[WORDS_MAX]){ a, b, c, d, e, f, g, h, i, j, k, l });       \
	}

FUNCTIONS(DEFINE)

struct function *const calls[] = { FUNCTIONS(ADDRESS_OF_FUNCTION) NULL };
