/*
 * echo-server SOCKET-PATH CONNECTIONS ROUNDS WORK-KB SLEEP-US [EVERY]: a forked client sends one
 * request on every connection at once, and waits for the replies. One thread answers them in
 * batches, and works only for one in EVERY.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#define CONNECTIONS_MAX 16

static struct sockaddr_un address = { .sun_family = AF_UNIX };
static struct pollfd peers[CONNECTIONS_MAX];
static long connections, rounds;

static int ask(void)
{
	char byte = 0;

	for (int i = 0; i < connections; i++) {
		peers[i].fd = socket(AF_UNIX, SOCK_STREAM, 0);
		if (connect(peers[i].fd, (struct sockaddr *)&address, sizeof(address)) < 0)
			return 1;
	}
	for (long round = 0; round < rounds; round++) {
		usleep(2000);
		for (int i = 0; i < connections; i++)
			if (write(peers[i].fd, &byte, 1) != 1)
				return 1;
		for (int i = 0; i < connections; i++)
			if (read(peers[i].fd, &byte, 1) != 1)
				return 1;
	}
	return 0;
}

static __attribute__((noinline)) int look_up(long work_kb, long sleep_us)
{
	static unsigned char table[1 << 24];

	if (sleep_us)
		usleep(sleep_us);
	return (int)crc32(0, table, work_kb << 10);
}

int main(int argc, char **argv)
{
	int listener = socket(AF_UNIX, SOCK_STREAM, 0), status;
	char byte;

	if (argc < 6)
		return 2;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
	connections = strtol(argv[2], NULL, 10);
	rounds = strtol(argv[3], NULL, 10);
	long every = argc > 6 ? strtol(argv[6], NULL, 10) : 1;

	unlink(argv[1]);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener, CONNECTIONS_MAX) < 0)
		return 1;
	if (fork() == 0)
		return ask();
	for (int i = 0; i < connections; i++)
		peers[i] = (struct pollfd){ accept(listener, NULL, NULL), .events = POLLIN };
	for (long left = connections * rounds; left > 0 && poll(peers, connections, -1) > 0;) {
		for (int i = 0; i < connections; i++)
			if (peers[i].revents && read(peers[i].fd, &byte, 1) != 1)
				return 1;
		for (int i = 0; i < connections; i++) {
			if (!peers[i].revents)
				continue;
			if (left % every == 0)
				byte = (char)look_up(strtol(argv[4], NULL, 10),
						     strtol(argv[5], NULL, 10));
			left -= write(peers[i].fd, &byte, 1);
		}
	}
	return wait(&status) < 0 || status;
}
