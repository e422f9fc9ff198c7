/*
 * A goroutine that waits for a timer or a socket has no thread. One thread waits for them all, in
 * the poller, and this gives that the main goroutine's stack. docs/guide/go.md says when.
 */
#pragma once

#include "lib/runtimes/runtime.h"
#include "lib/unwind/binary.h"

/* Its build. */
struct go_build {
	struct binary *binary;
	struct extent variables; /* as linked: those that begin as zeroes and may hold pointers */
};

extern const struct runtime go_runtime;
