/* Blocks at one call of read(): 30 times on one file, then 20 on another. argv[1] says which. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST 20 /* the descriptor that is read */

static const char *const fifos[] = { "a.fifo", "b.fifo" };
static const int reads[] = { 30, 20 };

static void check(int ok)
{
	if (!ok)
		abort();
}

static void connect_to_self(int ends[2])
{
	static struct sockaddr_in at = { AF_INET };
	static int server;
	socklen_t size = sizeof(at);

	if (!server) {
		at.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		server = socket(AF_INET, SOCK_STREAM, 0);
		check(!bind(server, (void *)&at, size) && !listen(server, 2) &&
		      !getsockname(server, (void *)&at, &size));
		printf("%d", ntohs(at.sin_port));
	}
	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	check(!connect(ends[1], (void *)&at, size));
	ends[0] = accept(server, NULL, NULL);
}

static void make(const char *way, int file, int ends[2])
{
	if (!strcmp(way, "pipes")) {
		check(!pipe(ends));
	} else if (!strcmp(way, "pairs")) {
		check(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	} else if (!strcmp(way, "clients")) {
		connect_to_self(ends);
	} else {
		mkfifo(fifos[file], 0600);
		ends[0] = ends[1] = open(fifos[file], O_RDWR);
	}
}

static int is_asleep(pid_t pid)
{
	char path[64], state = 0;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	FILE *file = fopen(path, "r");

	check(file && fscanf(file, "%*d %*s %c", &state) == 1);
	fclose(file);
	return state == 'S';
}

/* Only a file's first wait is long enough for the recorder to be sure of seeing it. */
static void feed(pid_t reader, int ends[2][2])
{
	for (int file = 0; file < 2; file++)
		for (int i = 0; i < reads[file]; i++) {
			while (!is_asleep(reader))
				usleep(100);
			usleep(i ? 500 : 150000);
			check(write(ends[file][1], "x", 1) == 1);
		}
	_exit(0);
}

int main(int argc, char **argv)
{
	const char *way = argv[argc - 1];
	int ends[2][2];
	char byte;

	make(way, 0, ends[0]);
	make(way, 1, ends[1]);
	if (!fork())
		feed(getppid(), ends);
	for (volatile int file = 0; file < 2; file++) {
		int fd = strcmp(way, "dup2") ? fcntl(ends[file][0], F_DUPFD, FIRST)
					     : dup2(ends[file][0], FIRST);

		for (int i = 0; i < reads[file]; i++)
			check(read(fd, &byte, 1) == 1);
		if (!strcmp(way, "close"))
			close(fd);
		else if (!strcmp(way, "fclose"))
			fclose(fdopen(fd, "r"));
	}
	wait(NULL);
}
