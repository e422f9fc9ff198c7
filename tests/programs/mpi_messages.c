/*
 * Three ranks. With "ways", rank 1 sends rank 0 messages of 1, 2, 3, ... bytes, each size once,
 * which are received in every way that MPI has. With "chain", rank 2 computes while 1 waits for it
 * and 0 for 1, and then rank 1 sleeps before a reduction. With "storm", rank 1 sends 20,000
 * messages, with one pause.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define ROOM 64

static char buffers[4][ROOM];
static int size;

static void put(int to, int tag, MPI_Comm communicator)
{
	MPI_Send(buffers[0], ++size, MPI_CHAR, to, tag, communicator);
}

static void post(int place, int from, int tag, MPI_Comm communicator, MPI_Request *requests)
{
	MPI_Irecv(buffers[place], ROOM, MPI_CHAR, from, tag, communicator, &requests[place]);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows few of these ways */
static void send_all(MPI_Comm twin, MPI_Comm reversed)
{
	static const int tags[] = { 1, 1, 2, 3, 4, 4, 5, 5, 6, 7, 8, 9 };
	MPI_Request request;

	for (size_t i = 0; i < sizeof(tags) / sizeof(*tags); i++)
		put(0, tags[i], WORLD);
	put(0, 10, twin);
	put(0, 10, WORLD);
	put(2, 10, reversed);
	for (int i = 0; i < 2; i++) {
		MPI_Send_init(buffers[0], ++size, MPI_CHAR, 0, 11, WORLD, &request);
		MPI_Start(&request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		MPI_Request_free(&request);
	}
	MPI_Barrier(WORLD);
	MPI_Isend(buffers[0], ++size, MPI_CHAR, 0, 12, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Sendrecv(buffers[0], ++size, MPI_CHAR, 0, 13, buffers[1], ROOM, MPI_CHAR, MPI_PROC_NULL,
		     0, WORLD, MPI_STATUS_IGNORE);
}

static void receive_all(MPI_Comm twin, MPI_Comm reversed)
{
	MPI_Request requests[4];
	MPI_Status status, statuses[2];
	MPI_Message message;
	int index, done = 0, indices[2];

	/* Completed against the order of posting. */
	post(0, 1, 1, WORLD, requests);
	post(1, 1, 1, WORLD, requests);
	MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
	MPI_Wait(&requests[0], &status);
	MPI_Recv(buffers[0], ROOM, MPI_CHAR, 1, 3, WORLD, MPI_STATUS_IGNORE);
	MPI_Recv(buffers[0], ROOM, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
	printf("%d %d\n", status.MPI_SOURCE, status.MPI_TAG);

	post(1, MPI_ANY_SOURCE, 4, WORLD, requests);
	post(0, 1, 4, WORLD, requests);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	post(0, 1, 5, WORLD, requests);
	post(1, 1, 5, WORLD, requests);
	MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
	MPI_Waitsome(2, requests, &index, indices, statuses);
	post(0, 1, 6, WORLD, requests);
	while (!done)
		MPI_Testany(1, requests, &index, &done, MPI_STATUS_IGNORE);
	MPI_Probe(1, 7, WORLD, &status);
	MPI_Recv(buffers[0], ROOM, MPI_CHAR, 1, 7, WORLD, &status);
	MPI_Mprobe(1, 8, WORLD, &message, MPI_STATUS_IGNORE);
	MPI_Mrecv(buffers[0], ROOM, MPI_CHAR, &message, MPI_STATUS_IGNORE);
	post(0, 1, 9, WORLD, requests);
	for (done = 0; !done;)
		MPI_Test(requests, &done, MPI_STATUS_IGNORE);

	MPI_Recv(buffers[0], ROOM, MPI_CHAR, 1, 10, WORLD, &status);
	MPI_Recv(buffers[0], ROOM, MPI_CHAR, 1, 10, twin, &status);
	MPI_Recv(buffers[0], ROOM, MPI_CHAR, 1, 10, reversed, &status);
	MPI_Recv_init(buffers[0], ROOM, MPI_CHAR, 1, 11, WORLD, requests);
	for (int i = 0; i < 2; i++) {
		MPI_Startall(1, requests);
		MPI_Wait(requests, MPI_STATUS_IGNORE);
	}
	MPI_Request_free(requests);

	post(0, 1, 12, WORLD, requests);
	post(1, 1, 12, WORLD, requests);
	MPI_Cancel(&requests[0]);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
	MPI_Barrier(WORLD);
	MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
	MPI_Sendrecv(buffers[1], 1, MPI_CHAR, MPI_PROC_NULL, 0, buffers[0], ROOM, MPI_CHAR, 1, 13,
		     WORLD, MPI_STATUS_IGNORE);
}

static void ways(int rank)
{
	MPI_Comm twin, reversed;
	MPI_Request request;

	MPI_Comm_dup(WORLD, &twin);
	MPI_Comm_split(WORLD, 0, -rank, &reversed);
	if (rank == 0)
		receive_all(twin, reversed);
	else if (rank == 1)
		send_all(twin, reversed);
	else
		MPI_Barrier(WORLD);
	MPI_Ibarrier(reversed, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Comm_free(&twin);
	MPI_Comm_free(&reversed);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

__attribute__((noinline)) static void prepare(int hertz)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / hertz; clock() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static void chain(int rank)
{
	int sum = 0;

	for (int i = 0; i < 5; i++) {
		if (rank == 2)
			prepare(50);
		else
			MPI_Recv(buffers[0], 8, MPI_CHAR, rank + 1, 0, WORLD, MPI_STATUS_IGNORE);
		if (rank)
			MPI_Send(buffers[0], 8, MPI_CHAR, rank - 1, 0, WORLD);
	}
	MPI_Barrier(WORLD);
	if (rank == 1)
		usleep(500000);
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD);
}

static void storm(int rank)
{
	for (int i = 0; i < 20000 && rank < 2; i++) {
		if (rank == 1 && i == 10000)
			usleep(200000);
		if (rank == 1)
			MPI_Send(buffers[0], 8, MPI_CHAR, 0, i % 3, WORLD);
		else
			MPI_Recv(buffers[0], 8, MPI_CHAR, 1, i % 3, WORLD, MPI_STATUS_IGNORE);
	}
}

int main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	(!strcmp(argv[1], "ways") ? ways : !strcmp(argv[1], "chain") ? chain : storm)(rank);
	return MPI_Finalize();
}
