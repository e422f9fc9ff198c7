/* The other end of a connection within this network namespace, from the kernel's sock_diag. */
#pragma once

#include <stdint.h>

/* Of the socket that the link in /proc is open on: the inode of its peer, or 0. */
uint64_t socket_peer(const char *link, uint64_t inode);
