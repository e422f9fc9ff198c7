/*
 * A sandbox with user and network namespaces of its own hides both the recorder's /proc entry and
 * its socket. But the process that is about to exec there still has the arena. So it makes a
 * "door": a datagram socket in the sandbox, bound to the abstract name NAME-DOOR, where DOOR is its
 * inode's number in decimal. It knocks, the recorder takes a copy with pidfd_getfd(), and the
 * process closes its own. The next program is told DOOR, and is answered there once.
 *
 * A process also knocks to show the recorder an object's file that it might not find by itself.
 * DOOR is then the low half of the file's inode number, and `fd` the complement of its descriptor.
 */
#pragma once

#include <stdint.h>

#define DOOR_KNOCKS 256
#define DOOR_MOUNTS "/proc/self/ns/mnt"

union door_knock {
	struct {
		uint32_t door; /* a futex: 0 once the recorder has taken the door, or cannot */
		int32_t fd;
	};
	uint64_t word;
};

struct door_knocks {
	uint32_t attended;     /* by a thread of the recorder's */
	uint32_t bell;         /* a futex, which changes at each knock */
	uint32_t heard;        /* a futex, which changes as each is dealt with */
	int64_t began_ns;      /* by CLOCK_REALTIME: a newer file may be a temporary one */
	uint64_t root, mounts; /* the inode numbers of the recorder's / and mount namespace */
	union door_knock knocks[DOOR_KNOCKS];
};
