/* Reads a perf map or a jitdump, told apart by content, in pieces as the file grows. */
#pragma once

#include <stddef.h>

#include "lib/formats/recording/records.h"

#define PERF_MAP_FORMAT "/tmp/perf-%u.map"

/* A longer line is skipped, and a longer name in a jitdump is cut. */
#define JIT_ENTRY_MAX 4096

struct jit_parser;
struct stat;

/* Anyone can put a file in /tmp. Opens only a regular one of our user's, or for root anyone's. */
int jit_open_trusted(const char *path, struct stat *file);

/* code has no pid. Its time_ns is CLOCK_MONOTONIC, or 0 if the file does not say. */
typedef void jit_found(const struct record_jit_code *code, void *context);

struct jit_parser *jit_parser_new(jit_found *found, void *context);

/* Accepts NULL. */
void jit_parser_free(struct jit_parser *parser);

/*
 * Takes the file's next bytes, and reports the entries that they complete. Lines that are no entry
 * are skipped. Returns -EBADMSG, from then on, once a jitdump proves damaged.
 */
int jit_parser_feed(struct jit_parser *parser, const void *bytes, size_t size);
