/*
 * What the files of the MPI adapter share. It needs no header of MPI's, and serves both binary
 * interfaces, Open MPI's and MPICH's: each argument of these functions fills one register or stack
 * slot, so they are passed on as words. The Fortran bindings call the same functions.
 */
#pragma once

#include <pthread.h>
#include <stddef.h>

#include "interpose/adapters/adapter.h"

typedef uintptr_t word;

#define ANY_TAG (-1)
#define STATUS_SIZE_MAX 24

/* library.c */
struct abi {
	size_t handle_size, status_size, source_at; /* the tag follows the source */
	int any_source;
	word no_status;
};

extern struct abi abi;

struct library {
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
void *library_function(const char *name); /* "Send" gives PMPI_Send, or NULL */
/* These two only after MPI_Init. */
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
	int size;    /* of the ranks that it can address */
	bool alone;  /* it has no other member */
	int ranks[]; /* in the world; negative for a process outside it */
};

struct group *group_of(word communicator);
void group_add(word communicator); /* one that has just been made */
void group_forget(word communicator);
void group_release(struct group *group);
int group_peer(const struct group *group, int rank); /* in the world, or negative */

/* Messages with one communicator, sender, receiver and tag never overtake each other. */
struct channel {
	uint64_t id, messages;
};

struct channel *channel_of(const struct group *group, int peer, int tag, bool inward);
uint64_t channel_match(const struct channel *channel); /* of its next message */
uint64_t *last_send_to(int peer);

static inline uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 + value;
	hash = (hash ^ hash >> 31) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* requests.c: each takes the lock. */

/* A call of the program's. */
struct call {
	struct arena_origin origin;
	uint32_t name;
	bool recorded;
};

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
	uint64_t bytes, match, posted, previous;
};

/* A blocking call, which has succeeded. `status` is NULL for a send or a collective. */
void request_do(struct request request, word communicator, const struct call *call,
		const void *status);
void request_keep(struct request request, word communicator, const struct call *call);
void request_start(word handle, const struct call *call);
void request_forget(word handle);

/* Whether a wait could complete any. The serial bounds those that it can mean. */
bool requests_pending(uint64_t *serial);

struct completion {
	word handle;
	const void *status;
	struct request *request; /* for requests.c */
};

/* If the call has no origin yet, it is taken to begin now. */
void requests_complete(struct completion *done, size_t count, uint64_t serial, struct call *call);
