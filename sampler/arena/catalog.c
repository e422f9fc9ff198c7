#include "sampler/arena/catalog.h"

#include "lib/base/error.h"
#include "lib/base/table.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/recording/stream.h"
#include "lib/symbols/mapping.h"
#include "sampler/arena/sharing.h"
#include "sampler/names/namer.h"

_Static_assert((int)ARENA_WAIT_SLEEP == (int)WAIT_SLEEP, "the two lists are one");

struct object {
	struct record_object record; /* owns its strings */
	uint32_t inode;              /* its low half, if the file has no build id; or 0 */
	bool found;                  /* the namer has a file that is surely this one */
	uint32_t sought_in;          /* the last process that was searched for it */
	bool named_by_shim;
	struct object *same_path; /* an earlier build */
	UT_hash_handle hh;
};

struct site {
	uint32_t id;
	UT_hash_handle hh;
	struct site_key {
		int64_t flags, caller, callee, return_offset, wait_kind;
	} key;
	char symbol[]; /* the rest of the key */
};

typedef VEC(uint32_t) id_map;

struct catalog {
	struct stream *stream;
	struct namer *namer;
	const char *shim;
	bool seeks_links;
	struct object *by_path;
	VEC(struct object *) objects;
	struct site *sites;
	VEC(struct site *) sites_by_id;

	const struct arena *arena;
	id_map arena_objects, arena_sites;
	uint32_t objects_named;
};

/* The shim, or an adapter beside it. */
static bool is_own(const struct catalog *catalog, const char *path)
{
	size_t folder = (size_t)(basename(catalog->shim) - catalog->shim);

	return strcmp(path, catalog->shim) == 0 ||
	       (strncmp(path, catalog->shim, folder) == 0 &&
		strncmp(path + folder, OWN_FILE_PREFIX, strlen(OWN_FILE_PREFIX)) == 0);
}

struct catalog *catalog_new(struct stream *stream, struct namer *namer, const char *shim)
{
	struct catalog *catalog = NEW(struct catalog);

	*catalog = (struct catalog){ .stream = stream, .namer = namer, .shim = shim };
	return catalog;
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	HASH_CLEAR(hh, catalog->by_path);
	for (size_t i = 0; i < catalog->objects.n; i++) {
		struct record_object *record = &catalog->objects.at[i]->record;

		free((char *)record->name);
		free((char *)record->path);
		free((char *)record->build_id);
		free(catalog->objects.at[i]);
	}
	TABLE_FREE(catalog->sites, free);
	vec_free(&catalog->objects);
	vec_free(&catalog->sites_by_id);
	vec_free(&catalog->arena_objects);
	vec_free(&catalog->arena_sites);
	free(catalog);
}

void catalog_seek_links(struct catalog *catalog)
{
	catalog->seeks_links = true;
}

void catalog_begin_run(struct catalog *catalog, const struct arena *arena)
{
	catalog->arena = arena;
	catalog->arena_objects.n = catalog->arena_sites.n = 0;
	catalog->objects_named = 0;
}

static void put_object(const struct catalog *catalog, const struct object *object)
{
	stream_put(catalog->stream,
		   &(struct record){ .kind = RECORD_OBJECT, .object = object->record });
}

static bool is_another_build(const struct object *object, const struct mapping *file)
{
	if (*file->build_id && *object->record.build_id)
		return strcmp(file->build_id, object->record.build_id) != 0;
	return file->inode && object->inode && (uint32_t)file->inode != object->inode;
}

static struct object *find_object(const struct catalog *catalog, const struct mapping *file)
{
	struct object *object;

	HASH_FIND_STR(catalog->by_path, file->path, object);
	while (object && is_another_build(object, file))
		object = object->same_path;
	return object;
}

static char *name_of(const char *path)
{
	return mem_format("%.*s", (int)mapping_name_length(basename(path)), basename(path));
}

static struct object *add_object(struct catalog *catalog, const struct mapping *file)
{
	struct object *object = NEW(struct object);

	*vec_add(&catalog->objects) = object;
	object->record = (struct record_object){
		.id = (int64_t)catalog->objects.n,
		.flags = is_own(catalog, file->path) ? OBJECT_SHIM : 0,
		.name = (catalog->seeks_links ? mapping_link_name(file) : NULL)
				?: name_of(file->path),
		.path = mem_string(file->path),
		.build_id = mem_string(file->build_id),
	};
	HASH_FIND_STR(catalog->by_path, file->path, object->same_path);
	if (object->same_path)
		HASH_DEL(catalog->by_path, object->same_path);
	HASH_ADD_KEYPTR(hh, catalog->by_path, object->record.path, strlen(file->path), object);
	put_object(catalog, object);
	return object;
}

/* A file that one process took with it, or hid, may be within reach through the next. */
static void seek_file(const struct catalog *catalog, struct object *object,
		      const struct mapping *file)
{
	struct error unnamed; /* the report shows such functions by their offsets */

	if (object->found || (file->pid && file->pid == object->sought_in))
		return;
	object->sought_in = file->pid;
	object->inode = object->inode ?: file->inode;
	object->found = namer_object(catalog->namer, object->record.id, file, &unnamed) == 0 &&
			(*file->build_id || file->inode || file->pid);
}

uint32_t catalog_file(struct catalog *catalog, const char *path, const char *build_id)
{
	struct mapping file = { .path = path, .build_id = build_id };
	struct object *object = find_object(catalog, &file) ?: add_object(catalog, &file);

	seek_file(catalog, object, &file);
	return object->record.id;
}

uint32_t catalog_mapped_file(struct catalog *catalog, struct mapped_file *map)
{
	if (!map || map->anonymous)
		return 0;

	struct mapping file = { map->path, map->build_id, map->inode, map->pid, map->start };

	if (!map->user)
		map->user = find_object(catalog, &file) ?: add_object(catalog, &file);
	seek_file(catalog, map->user, &file);
	return ((const struct object *)map->user)->record.id;
}

/* The path that the kernel knows a file by, even if it has just been deleted; or NULL. */
static char *real_path(const char *path)
{
	if (strncmp(path, "/proc/self/", strlen("/proc/self/")) == 0)
		return NULL;
	char *real = realpath(path, NULL);

	if (real)
		return real;
	CLEANUP(freep) char *folder = mem_format("%.*s", (int)(basename(path) - path), path);
	CLEANUP(freep) char *real_folder = realpath(folder, NULL);

	return real_folder ? mem_format("%s/%s", real_folder[1] ? real_folder : "", basename(path))
			   : NULL;
}

/* Whether the shim knows the file by a path that does lead to it, though it has yet to say so. */
static bool has_own_entry(const struct catalog *catalog, const struct object *object)
{
	const struct arena_entry *entry;

	for (uint32_t id = 1; (entry = arena_entry(catalog->arena, ENTRY_OBJECT, id)); id++) {
		CLEANUP(freep) char *real = real_path(entry->text);

		if (real && strcmp(real, object->record.path) == 0)
			return true;
	}
	return false;
}

/* The program's path may mean nothing here: after a chroot, or if it leads through /proc/self. */
static struct object *object_loaded_as(struct catalog *catalog, struct mapping file)
{
	CLEANUP(freep) char *real = real_path(file.path);

	file.path = real ? real : file.path;

	struct object *object = find_object(catalog, &file);

	for (size_t i = catalog->objects.n; !object && !real && *file.build_id && i-- > 0;)
		if (!catalog->objects.at[i]->named_by_shim &&
		    strcmp(catalog->objects.at[i]->record.build_id, file.build_id) == 0 &&
		    !has_own_entry(catalog, catalog->objects.at[i]))
			object = catalog->objects.at[i];
	object = object ? object : add_object(catalog, &file);
	seek_file(catalog, object, &file);
	return object;
}

static uint32_t *mapped_id(id_map *map, uint32_t arena_id)
{
	while (map->n <= arena_id)
		vec_add(map);
	return &map->at[arena_id];
}

uint32_t catalog_object(struct catalog *catalog, uint32_t arena_object)
{
	const struct arena_entry *entry = arena_entry(catalog->arena, ENTRY_OBJECT, arena_object);

	if (!entry)
		return 0;
	uint32_t *id = mapped_id(&catalog->arena_objects, arena_object);

	if (*id)
		return *id;
	const char *path = entry->text;
	const char *build_id = strlen(path) < entry->text_size ? path + strlen(path) + 1 : "";
	struct object *object = object_loaded_as(
		catalog, (struct mapping){ .path = entry->key.object.is_shim ? catalog->shim : path,
					   .build_id = build_id,
					   .inode = entry->key.object.inode });

	CLEANUP(freep) char *name = name_of(path);

	if (!object->named_by_shim && !entry->key.object.is_shim &&
	    strcmp(object->record.name, name) != 0) {
		free((char *)object->record.name);
		object->record.name = TAKE(name);
		put_object(catalog, object);
	}
	object->named_by_shim = true;
	return *id = object->record.id;
}

void catalog_name_objects(struct catalog *catalog)
{
	while (catalog_object(catalog, catalog->objects_named + 1))
		catalog->objects_named++;
}

const char *catalog_object_name(const struct catalog *catalog, uint32_t object)
{
	return object ? catalog->objects.at[object - 1]->record.name : "";
}

const char *catalog_object_path(const struct catalog *catalog, uint32_t object)
{
	return object ? catalog->objects.at[object - 1]->record.path : "";
}

static uint32_t intern_site(struct catalog *catalog, struct site_key key, const char *symbol)
{
	size_t length = strnlen(symbol, RECORD_STRING_MAX), key_size = sizeof(key) + length;
	struct site *site = mem_zeroed(1, sizeof(*site) + length + 1), *known;

	site->key = key;
	memcpy(site->symbol, symbol, length);
	HASH_FIND(hh, catalog->sites, &site->key, key_size, known);
	if (known) {
		free(site);
		return known->id;
	}
	*vec_add(&catalog->sites_by_id) = site;
	site->id = catalog->sites_by_id.n;
	HASH_ADD(hh, catalog->sites, key, key_size, site);
	stream_put(catalog->stream, &(struct record){ .kind = RECORD_SITE,
						      .site = { .id = site->id,
								.flags = key.flags,
								.caller = key.caller,
								.callee = key.callee,
								.return_offset = key.return_offset,
								.wait_kind = key.wait_kind,
								.symbol = site->symbol } });
	if (key.return_offset > 0)
		namer_offset(catalog->namer, key.caller, key.return_offset - 1);
	return site->id;
}

static uint32_t intern_root(struct catalog *catalog, uint32_t object, int64_t flags)
{
	return intern_site(catalog,
			   (struct site_key){ .flags = SITE_ROOT | flags, .callee = object }, "");
}

static uint32_t intern_call(struct catalog *catalog, uint32_t arena_edge, struct site_key key)
{
	const struct arena_entry *edge = arena_entry(catalog->arena, ENTRY_EDGE, arena_edge);

	if (!edge)
		return 0;
	key.caller = catalog_object(catalog, edge->key.edge.caller);
	key.callee = catalog_object(catalog, edge->key.edge.callee);
	if (key.caller && (catalog->objects.at[key.caller - 1]->record.flags & OBJECT_SHIM))
		return intern_root(catalog, key.caller, 0);
	return key.caller ? intern_site(catalog, key, edge->text) : 0;
}

uint32_t catalog_site(struct catalog *catalog, uint32_t arena_site)
{
	if (arena_site < catalog->arena_sites.n && catalog->arena_sites.at[arena_site])
		return catalog->arena_sites.at[arena_site];
	const struct arena_entry *entry = arena_entry(catalog->arena, ENTRY_SITE, arena_site);

	if (!entry)
		return 0;
	union entry_key key = entry->key;
	struct site_key call = { .flags = key.site.flags & ARENA_SITE_TAIL ? SITE_TAIL_CALL : 0,
				 .return_offset = (int64_t)key.site.return_offset,
				 .wait_kind = key.site.wait };

	return *mapped_id(&catalog->arena_sites, arena_site) =
		       key.site.flags & ARENA_SITE_ROOT
			       ? intern_root(catalog, catalog_object(catalog, key.site.edge), 0)
			       : intern_call(catalog, key.site.edge, call);
}

uint32_t catalog_edge_site(struct catalog *catalog, uint32_t arena_edge)
{
	return intern_call(catalog, arena_edge, (struct site_key){ 0 });
}

uint32_t catalog_unseen_root(struct catalog *catalog, uint32_t executable)
{
	return executable ? intern_root(catalog, executable, SITE_UNSEEN) : 0;
}

uint32_t catalog_inferred_site(struct catalog *catalog, const struct record_site *site)
{
	return intern_site(catalog,
			   (struct site_key){ SITE_INFERRED, site->caller, site->callee,
					      site->return_offset, site->wait_kind },
			   site->symbol);
}

bool catalog_is_call(const struct catalog *catalog, uint32_t site)
{
	return site && !(catalog->sites_by_id.at[site - 1]->key.flags & SITE_ROOT);
}

enum wait_kind catalog_wait_kind(const struct catalog *catalog, uint32_t site)
{
	return site ? (enum wait_kind)catalog->sites_by_id.at[site - 1]->key.wait_kind : WAIT_NONE;
}

const char *catalog_symbol(const struct catalog *catalog, uint32_t site)
{
	return site ? catalog->sites_by_id.at[site - 1]->symbol : "";
}
