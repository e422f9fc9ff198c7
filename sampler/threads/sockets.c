#include "sampler/threads/sockets.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

#define LINES_MAX 20000
#define FIELDS_MAX 10
#define WORD_DIGITS 8
#define PORTS 65536
#define LISTENING "0A"

/* The columns of the kernel's tables. */
enum {
	INET_LOCAL = 1,
	INET_REMOTE = 2,
	INET_STATE = 3,
	INET_INODE = 9,
	UNIX_INODE = 6,
	UNIX_PATH = 7,
};

static const struct protocol {
	const char *prefix, *name, *table;
	int family;
} protocols[] = {
	{ "TCPv6", "TCP", "tcp6", AF_INET6 }, { "TCP", "TCP", "tcp", AF_INET },
	{ "UDPv6", "UDP", "udp6", AF_INET6 }, { "UDP", "UDP", "udp", AF_INET },
	{ "UNIX", "UNIX", "unix", AF_UNIX },
};

static unsigned long port_of(const char *field)
{
	const char *colon = strchr(field, ':');

	return colon ? strtoul(colon + 1, NULL, 16) : 0;
}

/* The kernel prints an address as 32-bit words, each as it lies in memory. */
static char *describe_inet(const struct protocol *protocol, char *const *fields)
{
	bool connected = port_of(fields[INET_REMOTE]);
	const char *field = fields[connected ? INET_REMOTE : INET_LOCAL];
	bool wide = protocol->family == AF_INET6;
	uint32_t words[4] = { 0 };
	char host[INET6_ADDRSTRLEN] = "";

	for (size_t i = 0; i < ARRAY_SIZE(words) && i < strcspn(field, ":") / WORD_DIGITS; i++) {
		char digits[WORD_DIGITS + 1] = "";

		memcpy(digits, field + i * WORD_DIGITS, WORD_DIGITS);
		words[i] = (uint32_t)strtoul(digits, NULL, 16);
	}
	inet_ntop(protocol->family, words, host, sizeof(host));
	return mem_format("%s %s%s%s%s:%lu", protocol->name, connected ? "" : "listening on ",
			  wide ? "[" : "", host, wide ? "]" : "", port_of(field));
}

struct search {
	const struct protocol *protocol;
	uint64_t inode;
	uint8_t listening[PORTS / 8]; /* a table has these sockets first */
	bool done;
};

/* A server's connections come and go, and the wait for one of them is the wait for any. */
static char *describe_line(struct search *search, char *line)
{
	const struct protocol *protocol = search->protocol;
	size_t column = protocol->family == AF_UNIX ? UNIX_INODE : INET_INODE;
	char *fields[FIELDS_MAX], *rest;

	for (size_t i = 0; i < FIELDS_MAX; i++)
		fields[i] = strtok_r(i ? NULL : line, " \n", &rest);
	if (!fields[column])
		return NULL;
	search->done = strtoull(fields[column], NULL, 10) == search->inode;
	if (protocol->family == AF_UNIX)
		return search->done && fields[UNIX_PATH] ? mem_format("UNIX %s", fields[UNIX_PATH])
							 : NULL;

	unsigned long port = port_of(fields[INET_LOCAL]) % PORTS;

	if (!strcmp(fields[INET_STATE], LISTENING))
		search->listening[port / 8] |= 1U << port % 8;
	else if (search->done && (search->listening[port / 8] >> port % 8 & 1))
		return mem_format("%s clients of port %lu", protocol->name, port);
	return search->done ? describe_inet(protocol, fields) : NULL;
}

static char *search_table(const struct protocol *protocol, const char *task, int fd, uint64_t inode)
{
	CLEANUP(freep) char *path = mem_format("%s/net/%s", task, protocol->table);
	CLEANUP(freep) char *line = NULL;
	FILE *table = fopen(path, "re");
	struct search search = { .protocol = protocol, .inode = inode };
	char *found = NULL;
	size_t size = 0;

	for (int i = 0; table && !search.done && i < LINES_MAX && getline(&line, &size, table) > 0;
	     i++)
		found = describe_line(&search, line);
	if (table)
		fclose(table);
	return found ? found : mem_format("%s fd %d", protocol->name, fd);
}

char *socket_describe(const char *task, int fd, uint64_t inode)
{
	CLEANUP(freep) char *link = mem_format("%s/fd/%d", task, fd);
	char name[32] = "";

	getxattr(link, "system.sockprotoname", name, sizeof(name) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (!strncmp(name, protocols[i].prefix, strlen(protocols[i].prefix)))
			return search_table(&protocols[i], task, fd, inode);
	return mem_format("%s%sfd %d", name, *name ? " " : "", fd);
}

/* Only the accepted end of a UNIX connection has a path. A TCP socket that has closed has no line.
 */
enum socket_side socket_side_of(const char *label)
{
	if (!fnmatch("socket:@(TCP clients of *|UNIX !(fd *))", label, FNM_EXTMATCH))
		return SOCKET_ACCEPTED;
	return !fnmatch("?(socket:?(?(TCP )fd *))", label, FNM_EXTMATCH) ? SOCKET_UNKNOWN
									 : SOCKET_OTHER;
}
