/* What the `object` of a LOG_WAKE entry is. Its `start` has one of these. */
#pragma once

enum wake_scope {
	WAKES_OWN,     /* an address in the process's own memory */
	WAKES_SHARED,  /* an address in memory that others share, as its relatives have it too */
	WAKES_PROCESS, /* the id of a process that is sent a signal, in the sender's namespace */
};
