/* A perf map or jitdump that a process is writing, followed as it grows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct error;
struct jit_source;
struct namer;

/* NULL if jit_open_trusted refuses the file. */
struct jit_source *jit_source_open(const char *path, int64_t pid, struct namer *namer);

bool jit_source_is(const struct jit_source *source, const struct stat *file);

/* Records the new entries. One that states no time of its own is given since_ns. */
void jit_source_read(struct jit_source *source, int64_t since_ns);

/* Frees. Fails if some of the file could not be read. */
int jit_source_close(struct jit_source *source, struct error *err);
