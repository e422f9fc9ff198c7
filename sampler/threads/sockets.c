#include "sampler/threads/sockets.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

#define LINES_MAX 20000
#define FIELDS_MAX 10
#define WORD_DIGITS 8

/* The columns of the kernel's tables. */
enum {
	INET_LOCAL = 1,
	INET_REMOTE = 2,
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

static char *describe_line(const struct protocol *protocol, char *line, uint64_t inode)
{
	size_t column = protocol->family == AF_UNIX ? UNIX_INODE : INET_INODE;
	char *fields[FIELDS_MAX], *rest;

	for (size_t i = 0; i < FIELDS_MAX; i++)
		fields[i] = strtok_r(i ? NULL : line, " \n", &rest);
	if (!fields[column] || strtoull(fields[column], NULL, 10) != inode)
		return NULL;
	if (protocol->family != AF_UNIX)
		return describe_inet(protocol, fields);
	return fields[UNIX_PATH] ? mem_format("UNIX %s", fields[UNIX_PATH]) : mem_string("UNIX");
}

static char *search_table(const struct protocol *protocol, const char *task, uint64_t inode)
{
	CLEANUP(freep) char *path = mem_format("%s/net/%s", task, protocol->table);
	CLEANUP(freep) char *line = NULL;
	FILE *table = fopen(path, "re");
	char *found = NULL;
	size_t size = 0;

	for (int i = 0; table && !found && i < LINES_MAX && getline(&line, &size, table) > 0; i++)
		found = describe_line(protocol, line, inode);
	if (table)
		fclose(table);
	return found ? found : mem_string(protocol->name);
}

char *socket_describe(const char *task, const char *link, uint64_t inode)
{
	char name[32] = "";

	getxattr(link, "system.sockprotoname", name, sizeof(name) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (!strncmp(name, protocols[i].prefix, strlen(protocols[i].prefix)))
			return search_table(&protocols[i], task, inode);
	return mem_string(name);
}
