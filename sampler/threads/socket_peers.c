#include "sampler/threads/socket_peers.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <string.h>
#include <sys/xattr.h>

#include "lib/base/util.h"

#define ANSWERS_SIZE 32768 /* the most that the kernel puts in one datagram of a dump */

/* Returns whether it is the one that was looked for. */
typedef bool answer_reader(const struct nlmsghdr *answer, void *context);

static bool ask(const void *request, size_t size, uint16_t flags, answer_reader *read_answer,
		void *context)
{
	CLEANUP(fd_closep) int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct nlmsghdr header = { .nlmsg_len = NLMSG_LENGTH(size),
				   .nlmsg_type = SOCK_DIAG_BY_FAMILY,
				   .nlmsg_flags = NLM_F_REQUEST | flags };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)request, size } };
	struct nlmsghdr answers[ANSWERS_SIZE / sizeof(struct nlmsghdr)];

	if (fd < 0 || sendmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 }, 0) < 0)
		return false;
	for (ssize_t left; (left = recv(fd, answers, sizeof(answers), MSG_DONTWAIT)) > 0;)
		for (const struct nlmsghdr *at = answers; NLMSG_OK(at, left);
		     at = NLMSG_NEXT(at, left))
			if (at->nlmsg_type == SOCK_DIAG_BY_FAMILY && read_answer(at, context))
				return true;
	return false;
}

static bool read_unix_peer(const struct nlmsghdr *answer, void *peer)
{
	ssize_t left =
		(ssize_t)answer->nlmsg_len - (ssize_t)NLMSG_LENGTH(sizeof(struct unix_diag_msg));
	const struct rtattr *at =
		(const void *)((const struct unix_diag_msg *)NLMSG_DATA(answer) + 1);

	for (; RTA_OK(at, left); at = RTA_NEXT(at, left))
		if (at->rta_type == UNIX_DIAG_PEER && RTA_PAYLOAD(at) >= sizeof(uint32_t))
			return memcpy(peer, RTA_DATA(at), sizeof(uint32_t));
	return false;
}

static uint64_t unix_peer(uint64_t inode)
{
	const struct unix_diag_req request = { .sdiag_family = AF_UNIX,
					       .udiag_ino = (uint32_t)inode,
					       .udiag_show = UDIAG_SHOW_PEER,
					       .udiag_cookie = { INET_DIAG_NOCOOKIE,
								 INET_DIAG_NOCOOKIE } };
	uint32_t peer = 0;

	ask(&request, sizeof(request), 0, read_unix_peer, &peer);
	return peer;
}

/* Takes the one whose inode `found` has, or if that is 0 any. */
static bool read_connection(const struct nlmsghdr *answer, void *found)
{
	const struct inet_diag_msg *connection = NLMSG_DATA(answer);
	uint32_t inode = ((struct inet_diag_msg *)found)->idiag_inode;

	if (answer->nlmsg_len < NLMSG_LENGTH(sizeof(*connection)) ||
	    connection->idiag_state == TCP_LISTEN || (inode && connection->idiag_inode != inode))
		return false;
	*(struct inet_diag_msg *)found = *connection;
	return true;
}

/* Only a dump finds a connection by its inode. Its peer has the same addresses the other way. */
static uint64_t tcp_peer(uint8_t family, uint64_t inode)
{
	struct inet_diag_req_v2 request = { .sdiag_family = family,
					    .sdiag_protocol = IPPROTO_TCP,
					    .idiag_states = 1U << TCP_ESTABLISHED };
	struct inet_diag_msg own = { .idiag_inode = (uint32_t)inode }, peer = { 0 };

	if (!ask(&request, sizeof(request), NLM_F_DUMP, read_connection, &own))
		return 0;
	request.id = (struct inet_diag_sockid){ .idiag_sport = own.id.idiag_dport,
						.idiag_dport = own.id.idiag_sport,
						.idiag_cookie = { INET_DIAG_NOCOOKIE,
								  INET_DIAG_NOCOOKIE } };
	memcpy(request.id.idiag_src, own.id.idiag_dst, sizeof(own.id.idiag_dst));
	memcpy(request.id.idiag_dst, own.id.idiag_src, sizeof(own.id.idiag_src));
	ask(&request, sizeof(request), 0, read_connection, &peer);
	return peer.idiag_inode;
}

uint64_t socket_peer(const char *link, uint64_t inode)
{
	char protocol[32] = "";

	getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	if (!strncmp(protocol, "UNIX", strlen("UNIX")))
		return unix_peer(inode);
	if (!strncmp(protocol, "TCP", strlen("TCP")))
		return tcp_peer(strcmp(protocol, "TCPv6") != 0 ? AF_INET : AF_INET6, inode);
	return 0;
}
