/*
 * What the files of the MPI adapter share. It needs no header of MPI's, and serves both binary
 * interfaces, Open MPI's and MPICH's: each argument of these functions fills one register or stack
 * slot, so they are passed on as words. The Fortran bindings call the same functions.
 */
#pragma once

#include <pthread.h>
#include <stddef.h>

#include "interpose/adapters/adapter.h"

#pragma GCC visibility push(hidden)

typedef uintptr_t word;

#define ANY_TAG (-1)
#define NONE (-1) /* as the place of an argument */
#define STATUS_SIZE_MAX 24

/* library.c */
struct abi {
	size_t handle_size, status_size, source_at; /* the tag follows the source */
	int any_source;
	word no_status;
};

extern struct abi abi;

struct library {
	int (*Initialized)(int *flag);
	int (*Finalized)(int *flag);
	int (*Comm_group)(word comm, word *group);
	int (*Comm_remote_group)(word comm, word *group);
	int (*Comm_test_inter)(word comm, int *flag);
	int (*Group_size)(word group, int *size);
	int (*Group_rank)(word group, int *rank);
	int (*Group_translate_ranks)(word group, int count, const int *ranks, word other, int *out);
	int (*Group_free)(word *group);
	int (*Type_size_x)(word type, long long *size);
	int (*Get_elements_x)(const void *status, word type, long long *count);
	int (*Test_cancelled)(const void *status, int *flag);
};

extern struct library mpi;

/* False, with a warning, if its interface is neither of the two. */
bool library_open(void);
void *library_function(const char *name); /* "MPI_Send" gives PMPI_Send, or NULL */
bool library_has_world(void);             /* from MPI_Init to MPI_Finalize, as these three need */
word library_world(void);
word library_byte(void);
word library_no_communicator(void);

/* An int leaves the upper half of its word undefined. */
static inline word handle_of(word argument)
{
	return abi.handle_size == sizeof(word) ? argument : (uint32_t)argument;
}

static inline word handle_in(word array, size_t i)
{
	return abi.handle_size == sizeof(word) ? ((word *)array)[i] : ((uint32_t *)array)[i];
}

/* groups.c. The lock guards all that it and requests.c hold, and is never held over a wait. */
extern pthread_mutex_t lock;
extern int own_rank;

/* A communicator. */
struct group {
	struct group *next;
	word handle;
	uint64_t id; /* the same in every member */
	uint64_t collectives, last_collective;
	size_t users;
	int size;   /* of the ranks that it can address */
	bool alone; /* it has no other member */
	bool is_inter;
	int ranks[]; /* in the world; negative for a process outside it */
};

extern bool groups_are_closed; /* no communicator that is not yet known will be followed */

struct group *group_of(word communicator); /* or NULL */
/* One that has just been made, by all the members of `parent` if that is not NULL. */
void group_add(word communicator, const struct group *parent);
void group_add_twin(word communicator, const struct group *parent); /* asks nothing about it */
void group_forget(word communicator);
void group_release(struct group *group);
int group_peer(const struct group *group, int rank); /* in the world, or negative */

/* Messages with one communicator, sender, receiver and tag never overtake each other. */
struct channel {
	uint64_t id, messages;
};

struct channel *channel_of(const struct group *group, int peer, int tag, bool inward);
uint64_t channel_match(const struct channel *channel); /* of its next message */

/* Each takes the time of a message to or from a rank, and gives that of an earlier one, or 0. */
uint64_t peer_note_send(int peer, uint64_t time);
uint64_t peer_note_receive(int peer, uint64_t time);

static inline uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 + value;
	hash = (hash ^ hash >> 31) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* One of MPI's that has a stand-in. */
struct function {
	const char *symbol; /* without its prefix */
	void *stand_in, *real;
	int at[4]; /* places among its arguments, from 0; each handler says which it needs */
	uint32_t name;
	bool is_large; /* its counts have 64 bits */
};

#define ADDRESS_OF_FUNCTION(Name, ...) &function_##Name,

/* Of calls.c and waits.c. Each ends in NULL. */
extern struct function *const calls[], *const waits[];

/* A call of the program's. */
struct call {
	struct arena_origin origin;
	uint32_t name;
	bool recorded, blocks;
};

static inline struct call call_begin(const struct function *f, bool blocks)
{
	struct call call = { .name = f->name, .blocks = blocks };

	call.recorded = scaler_host->origin(&call.origin, f->name);
	return call;
}

int call_failed(int rc); /* wrap.c: warns, and returns it */

/* requests.c: each takes the lock. */

/* What a call has begun, or will begin at each MPI_Start. */
struct request {
	struct request *next;
	word handle;
	uint64_t serial, posting; /* in order of creation, and of posting */
	enum arena_operation_kind kind;
	uint32_t name;
	struct group *group;
	int rank, tag;
	bool persistent, active, unnumbered;
	bool has_no_status; /* that can be relied on */
	uint64_t bytes, match, posted, previous;
};

/* All that a call has done, which has succeeded. `status` is that of a receive among them. */
void requests_do(struct request *done, size_t count, word communicator, const struct call *call,
		 const void *status);
void request_keep(const struct request *request, word communicator, const struct call *call);
void request_start(word handle, const struct call *call);
void request_forget(word handle);

/* How many a wait could complete; and the last serial, which bounds those that it can mean. */
extern size_t requests_active;
extern uint64_t request_serials;

struct completion {
	word handle;
	const void *status;
	struct request *request; /* for requests.c */
};

/* If the call has no origin yet, it is taken to begin now. */
void requests_complete(struct completion *done, size_t count, uint64_t serial, struct call *call);

#pragma GCC visibility pop
