/*
 * Two ranks: mpi_lateness WAY ROUNDS ALPHA BETA. In each round rank 0 runs alpha and rank 1 beta,
 * for so many microseconds, and then rank 0 waits for rank 1 in the way named. With "turns" the two
 * never run at once.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "busy_for.h"

#define WORLD MPI_COMM_WORLD

static char large[1 << 18];
static double alpha_us, beta_us;

__attribute__((noinline)) static void alpha(void)
{
	busy_for(alpha_us);
}

__attribute__((noinline)) static void beta(void)
{
	busy_for(beta_us);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows few of these ways */
static void await(const char *way)
{
	MPI_Request request;
	int done = 0;

	if (!strcmp(way, "test")) {
		MPI_Irecv(large, 1, MPI_CHAR, 1, 0, WORLD, &request);
		while (!done)
			MPI_Test(&request, &done, MPI_STATUS_IGNORE);
	} else if (!strcmp(way, "send")) {
		MPI_Send(large, sizeof(large), MPI_CHAR, 1, 0, WORLD);
	} else {
		while (!done && !strcmp(way, "iprobe"))
			MPI_Iprobe(1, 0, WORLD, &done, MPI_STATUS_IGNORE);
		MPI_Recv(large, 1, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE);
	}
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(int argc, char **argv)
{
	const char *way = argv[1];
	bool turns = !strcmp(way, "turns");
	int rank;

	alpha_us = strtod(argv[3], NULL);
	beta_us = strtod(argv[4], NULL);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
		if (turns && rank)
			MPI_Recv(large, 1, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
		(rank ? beta : alpha)();
		if (turns && !rank)
			MPI_Send(large, 1, MPI_CHAR, 1, 0, WORLD);
		if (!strcmp(way, "barrier"))
			MPI_Barrier(WORLD);
		else if (!rank)
			await(way);
		else if (!strcmp(way, "send"))
			MPI_Recv(large, sizeof(large), MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
		else
			MPI_Send(large, 1, MPI_CHAR, 0, 0, WORLD);
	}
	return MPI_Finalize();
}
