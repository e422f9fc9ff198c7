/* The thread that answers programs in sandboxes, and takes files, at the doors of
 * interpose/shared/door.h. */
#pragma once

struct porter;
struct sharing;

/* NULL if there is no room for a thread; such programs then go without the shim. */
struct porter *porter_start(const struct sharing *sharing);

/* Accepts NULL. */
void porter_stop(struct porter *porter);
