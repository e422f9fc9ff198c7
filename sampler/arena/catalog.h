/*
 * The recording's objects and sites. Each gets its id, and its record, when it is first asked for.
 * Ids hold through all runs, while those in the arena are good for one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct arena;
struct catalog;
struct mapped_file;
struct namer;
struct record_site;
struct stream;

/* `shim` is the real path of the shim. */
struct catalog *catalog_new(struct stream *stream, struct namer *namer, const char *shim);
void catalog_free(struct catalog *catalog);

/* For where no shim tells what an object was loaded as: libz.so.1, and not libz.so.1.2.13. */
void catalog_seek_links(struct catalog *catalog);

void catalog_begin_run(struct catalog *catalog, const struct arena *arena);

/* Gives the objects that the shims have met the names that they were loaded by. */
void catalog_name_objects(struct catalog *catalog);

/* Each of these returns the recording's id, or 0 if there is no such thing. */
uint32_t catalog_file(struct catalog *catalog, const char *path, const char *build_id);
uint32_t catalog_mapped_file(struct catalog *catalog, struct mapped_file *map);
uint32_t catalog_object(struct catalog *catalog, uint32_t arena_object);
uint32_t catalog_site(struct catalog *catalog, uint32_t arena_site);
uint32_t catalog_edge_site(struct catalog *catalog, uint32_t arena_edge);
uint32_t catalog_unseen_root(struct catalog *catalog, uint32_t executable);

/* For a call that a stack shows. The id and the flags of `site` are not read. */
uint32_t catalog_inferred_site(struct catalog *catalog, const struct record_site *site);

const char *catalog_object_name(const struct catalog *catalog, uint32_t object);
const char *catalog_object_path(const struct catalog *catalog, uint32_t object);

/* False for a root, and for the shim's calls to itself. */
bool catalog_is_call(const struct catalog *catalog, uint32_t site);

enum wait_kind catalog_wait_kind(const struct catalog *catalog, uint32_t site);

/* The function that a site calls; "" for a root. */
const char *catalog_symbol(const struct catalog *catalog, uint32_t site);
