/*
 * Two ranks. With "ways", rank 1 sends rank 0 messages of 1, 2, 3, ... bytes, each size once, by
 * MPI's rarer calls, and prints how many. With "receiver", rank 0 is late to take two of them, each
 * time amid a storm. "unfollowed" and "session" use what the adapter only warns of.
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if MPI_VERSION < 4
#include <mpi-ext.h>
#define MPI_Barrier_init MPIX_Barrier_init
#endif

#define WORLD MPI_COMM_WORLD
#define ROOM 64
#define MANY 20 /* more requests than the adapter has room for on its stack */

static char buffers[MANY][ROOM];
static int rank, size;

static void pass(int peer, MPI_Comm communicator)
{
	if (rank)
		MPI_Send(buffers[0], ++size, MPI_CHAR, peer, 0, communicator);
	else
		MPI_Recv(buffers[0], ROOM, MPI_CHAR, peer, 0, communicator, MPI_STATUS_IGNORE);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows few of these ways */

/* Two with one tag, which are received against the order of their sending. */
static void cross(MPI_Comm first, MPI_Comm second)
{
	pass(!rank, rank ? first : second);
	pass(!rank, rank ? second : first);
}

static void by_communicators(void)
{
	MPI_Comm twin, alone, between, merged;
	MPI_Request request;

	MPI_Comm_idup(WORLD, &twin, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	cross(twin, WORLD);
	MPI_Comm_split(WORLD, rank, 0, &alone);
	MPI_Intercomm_create(alone, 0, WORLD, !rank, 9, &between);
	pass(0, between);
	MPI_Barrier(between);
	MPI_Intercomm_merge(between, rank, &merged);
	cross(merged, twin);
}

static void by_requests(void)
{
	MPI_Request requests[MANY];
	MPI_Message message;
	int found = 0;

	for (int i = 0; i < MANY; i++)
		if (rank)
			MPI_Issend(buffers[i], ++size, MPI_CHAR, 0, 0, WORLD, &requests[i]);
		else
			MPI_Irecv(buffers[i], ROOM, MPI_CHAR, 1, 0, WORLD, &requests[i]);
	MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
	if (rank) {
		MPI_Sendrecv_replace(buffers[0], ++size, MPI_CHAR, 0, 0, MPI_PROC_NULL, 0, WORLD,
				     MPI_STATUS_IGNORE);
	} else {
		while (!found)
			MPI_Improbe(1, 0, WORLD, &found, &message, MPI_STATUS_IGNORE);
		MPI_Imrecv(buffers[0], ROOM, MPI_CHAR, &message, requests);
		MPI_Wait(requests, MPI_STATUS_IGNORE);
	}
	MPI_Barrier_init(WORLD, MPI_INFO_NULL, requests);
	for (int i = 0; i < 2; i++) {
		MPI_Start(requests);
		MPI_Wait(requests, MPI_STATUS_IGNORE);
	}
	MPI_Request_free(requests);
}

static void ways(void)
{
	by_communicators();
	by_requests();
#if MPI_VERSION >= 4
	MPI_Request request;

	if (rank) {
		MPI_Send_c(buffers[0], ++size, MPI_CHAR, 0, 0, WORLD);
		MPI_Isendrecv(buffers[0], ++size, MPI_CHAR, 0, 0, buffers[1], ROOM, MPI_CHAR, 0, 1,
			      WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	} else {
		pass(1, WORLD);
		MPI_Recv_c(buffers[0], ROOM, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE);
		MPI_Send(buffers[0], 0, MPI_CHAR, 1, 1, WORLD);
	}
#endif
	pass(!rank, WORLD);
	if (rank)
		printf("%d\n", size);
}

static void storm(void)
{
	for (int i = 0; i < 3000; i++, size = 0)
		pass(!rank, WORLD);
	MPI_Barrier(WORLD);
}

static void receiver(void)
{
	MPI_Request request;

	for (int waits_later = 0; waits_later < 2; waits_later++) {
		storm();
		if (!rank)
			usleep(300000);
		pass(!rank, WORLD);
		if (!rank) {
			pass(1, WORLD);
		} else if (waits_later) {
			MPI_Issend(buffers[0], 1, MPI_CHAR, 0, 0, WORLD, &request);
			MPI_Wait(&request, MPI_STATUS_IGNORE);
		} else {
			MPI_Ssend(buffers[0], 1, MPI_CHAR, 0, 0, WORLD);
		}
	}
	storm();
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void unfollowed(void)
{
	MPI_Comm ring;
	MPI_Win window;
	char *memory;

	MPI_Cart_create(WORLD, 1, (int[]){ 2 }, (int[]){ 1 }, 0, &ring);
	MPI_Neighbor_allgather(buffers[0], 1, MPI_CHAR, buffers[1], 1, MPI_CHAR, ring);
	MPI_Win_allocate(ROOM, 1, MPI_INFO_NULL, WORLD, &memory, &window);
	MPI_Win_fence(0, window);
	MPI_Put(buffers[0], 1, MPI_CHAR, !rank, 0, 1, MPI_CHAR, window);
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
	pass(!rank, ring);
}

/* It never has a world. */
static int session(void)
{
#if MPI_VERSION >= 4
	MPI_Session own;
	MPI_Group group;
	MPI_Comm all;

	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
	MPI_Group_from_session_pset(own, "mpi://WORLD", &group);
	MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
	MPI_Comm_rank(all, &rank);
	pass(!rank, all);
	MPI_Comm_free(&all);
	MPI_Group_free(&group);
	MPI_Session_finalize(&own);
	puts("done");
#endif
	return 0;
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "session"))
		return session();
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	(!strcmp(argv[1], "ways") ? ways : !strcmp(argv[1], "receiver") ? receiver : unfollowed)();
	return MPI_Finalize();
}
