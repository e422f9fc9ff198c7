/* From an address in a mapped file to its component and function. */
#include <limits.h>

#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/formats/recording/interpreted.h"
#include "lib/profile/load/loader.h"
#include "lib/profile/wait_kinds.h"
#include "lib/symbols/symbols.h"

static struct code_file *add_file(struct loader *loader)
{
	return *vec_add(&loader->files) = NEW(struct code_file);
}

void code_free(struct code_file *file)
{
	vec_each(range, &file->ranges)
		free(range->name);
	vec_free(&file->ranges);
	vec_free(&file->placed);
	index_free(&file->locations, NULL);
	index_free(&file->by_offset, NULL);
	index_free(&file->first_offsets, free);
	symbols_close(file->symbols);
	free(file->path);
	free(file->build_id);
	free(file);
}

struct code_file *code_object(struct loader *loader, int64_t id)
{
	void **slot = index_slot(&loader->objects, &id, sizeof(id));

	if (!*slot)
		*slot = add_file(loader);
	return *slot;
}

static void describe(struct code_file *file, struct component *component, const char *path,
		     const char *build_id)
{
	free(file->path);
	free(file->build_id);
	file->component = component;
	component->path = component->path ?: mem_string(path);
	component->installed |= name_matches(
		path, GLOBS("/usr/lib*", "/lib*", "/usr/*bin/*", "/bin/*", "/sbin/*", "[[]vdso]",
			    "*/libc.so.6", "*/ld-linux*", "*/libstdc++.so*", "*/libgcc_s.so*",
			    "*/libstd-*.so", "*/lib/python3*/*"));
	file->jit = !strcmp(component->name, COMPONENT_JIT);
	file->vdso = !strcmp(path, COMPONENT_VDSO);
	file->path = mem_string(path);
	file->build_id = mem_string(build_id);
	if (!component->file)
		component->file = mem_string(basename(path));
}

static struct function *function_at(struct loader *loader, struct code_file *file, uint64_t offset);

void code_define(struct loader *loader, const struct record_object *object)
{
	struct profile *profile = loader->profile;
	struct code_file *file = code_object(loader, object->id);
	void **newest = index_slot(&loader->paths, object->path, strlen(object->path));
	const char *name = *object->name ? object->name : NAME_UNKNOWN;
	struct component *was = file->component;

	if (!file->component)
		file->same_path = *newest;
	if (!file->component || !*newest)
		*newest = file;
	describe(file,
		 object->flags & OBJECT_SHIM ? profile->shim : profile_component(profile, name),
		 object->path, object->build_id);
	if (was != file->component)
		vec_each(placed, &file->placed)
			placed->location->function = function_at(loader, file, placed->offset);
	if (!was || !was->executable)
		return;
	/* A program that was run through a link is renamed after its process began. */
	file->component->executable = true;
	profile_each(process, &profile->processes)
		if (process->executable == was)
			process->executable = file->component;
	profile_each(site, &profile->sites)
		if (!site->edge && site->callee == was)
			site->callee = file->component;
}

struct code_file *code_of_runtimes(struct loader *loader)
{
	struct code_file *file = code_object(loader, OBJECT_JIT);

	if (!file->component) {
		describe(file, profile_component(loader->profile, COMPONENT_JIT), "", "");
		file->jit = false;
		vec_each(placed, &file->placed)
			placed->location->function = function_at(loader, file, placed->offset);
	}
	return file;
}

void code_add_name(struct loader *loader, const struct record_function *function)
{
	struct code_file *file = code_object(loader, function->object);

	*vec_add(&file->ranges) = (struct code_range){
		.offset = function->offset,
		.size = function->size,
		.name = mem_string(function->name),
	};
	file->sorted = false;
}

/* The component of a map that the recording does not name. */
static const char *component_name(const struct mapped_file *map)
{
	if (map->anonymous)
		return COMPONENT_JIT;
	return *basename(map->path) ? basename(map->path) : NAME_UNKNOWN;
}

static struct code_file *find_object(struct loader *loader, const struct mapped_file *map)
{
	struct code_file *file = index_find(loader->paths, map->path, strlen(map->path));

	while (file && *map->build_id && *file->build_id &&
	       strcmp(file->build_id, map->build_id) != 0)
		file = file->same_path;
	return file;
}

static struct code_file *file_of_no_object(struct loader *loader, const struct mapped_file *map)
{
	const char *name = component_name(map);
	CLEANUP(freep) char *key = mem_format("%s %s %s", map->build_id, name, map->path);
	void **slot = index_slot(&loader->unnamed, key, strlen(key));
	struct code_file *file = *slot;

	if (!file) {
		*slot = file = add_file(loader);
		describe(file, profile_component(loader->profile, name), map->path, map->build_id);
		file->on_disk = loader->profile->source == SOURCE_PERF_DATA &&
				(*name != '[' || (file->vdso && *map->build_id));
	}
	return file;
}

struct code_file *code_of_map(struct loader *loader, struct mapped_file *map)
{
	return map->user = map->user ?: find_object(loader, map) ?: file_of_no_object(loader, map);
}

static void open_symbols(struct loader *loader, struct code_file *file)
{
	char build_id[BUILD_ID_TEXT_SIZE];
	struct error ignored;

	file->on_disk = false;
	if (symbols_open(file->path, file->build_id, &file->symbols, &ignored) == 0)
		return;
	symbols_build_id(file->path, build_id);
	if (*build_id)
		*vec_add(&loader->changed_files) = file->path;
	else if (*file->path == '/')
		*vec_add(&loader->missing_files) = file->path;
}

/* Of a file's functions with one name, such as statics, the first has the name's own entry. */
static struct function *function_named(struct loader *loader, struct code_file *file,
				       const char *name, uint64_t offset)
{
	void **slot = index_slot(&file->first_offsets, name, strlen(name));

	if (!*slot)
		*(uint64_t *)(*slot = NEW(uint64_t)) = offset;
	return profile_namesake(loader->profile, file->component, name,
				*(uint64_t *)*slot == offset ? 0 : offset);
}

static struct function *function_on_disk(struct loader *loader, struct code_file *file,
					 uint64_t offset)
{
	struct symbol symbol;

	if (!symbols_find(file->symbols, offset, &symbol))
		return file->component->unknown;

	void **slot = index_slot(&file->by_offset, &symbol.offset, sizeof(symbol.offset));

	if (!*slot)
		*slot = function_named(loader, file, symbol.name, symbol.offset);
	return *slot;
}

static int by_offset(const void *a, const void *b)
{
	return COMPARE(((const struct code_range *)a)->offset,
		       ((const struct code_range *)b)->offset);
}

static int holds_offset(const void *key, const void *member)
{
	const struct code_range *range = member;
	uint64_t offset = *(const uint64_t *)key;

	return offset < range->offset ? -1 : offset - range->offset >= range->size;
}

static struct function *function_at(struct loader *loader, struct code_file *file, uint64_t offset)
{
	if (file->on_disk)
		open_symbols(loader, file);
	if (file->symbols)
		return function_on_disk(loader, file, offset);
	if (!file->ranges.n)
		return file->component->unknown;
	if (!file->sorted)
		vec_sort(&file->ranges, by_offset);
	file->sorted = true;

	struct code_range *range =
		bsearch(&offset, file->ranges.at, file->ranges.n, sizeof(*range), holds_offset);

	if (!range)
		return file->component->unknown;
	if (!range->function || range->function->component != file->component)
		range->function = function_named(loader, file, range->name, range->offset);
	return range->function;
}

void code_take_late_names(struct loader *loader)
{
	profile_each(file, &loader->files) {
		if (!file->ranges.n || !file->component)
			continue;
		vec_each(placed, &file->placed) {
			struct location *location = placed->location;

			if (location->function != file->component->unknown)
				continue;
			location->function = function_at(loader, file, placed->offset);
			if (location->site && location->function != file->component->unknown)
				location->site->function = location->function;
		}
	}
}

static void add_frame(struct profile *profile, struct location *location, const char *function,
		      const char *path, int64_t line)
{
	*vec_add(&location->frames) = (struct frame){
		.function = profile_text(profile, function),
		.file = path && *path ? profile_source_file(profile, path) : NULL,
		.line = line > 0 && line <= INT_MAX ? (int)line : 0,
	};
}

static void read_frames(struct profile *profile, struct symbols *symbols, uint64_t offset,
			struct location *location)
{
	const struct source_frame *frames;
	size_t count = symbols_frames(symbols, offset, &frames);

	for (size_t i = 0; i < count; i++)
		add_frame(profile, location, frames[i].function, frames[i].file, frames[i].line);
}

/* Its function is NULL until the recording defines the object. */
struct location *code_location(struct loader *loader, struct code_file *file, uint64_t offset)
{
	void **slot = index_slot(&file->locations, &offset, sizeof(offset));
	struct location *location = *slot;

	if (!location) {
		*slot = location = profile_add_location(loader->profile);
		*vec_add(&file->placed) = (struct placed_location){ location, offset };
		location->offset = offset;
		location->interpreted = offset_is_interpreted(offset);
		location->function = file->component ? function_at(loader, file, offset) : NULL;
		if (file->symbols)
			read_frames(loader->profile, file->symbols, offset, location);
	}
	return location;
}

void code_add_line(struct loader *loader, const struct record_line *line)
{
	struct profile *profile = loader->profile;
	struct location *location =
		code_location(loader, code_object(loader, line->object), line->offset);

	/* An offset that is named again, once symbols are at hand, begins anew. */
	if (line->depth == 0)
		location->frames.n = 0;
	location->tier = (uint64_t)line->tier < TIERS ? line->tier : TIER_UNKNOWN;
	add_frame(profile, location, line->function, line->file, line->line);
}

static void note_files(struct profile *profile, char *const *paths, size_t count, const char *why)
{
	if (count == 1)
		profile_note(profile, NOTE_WARNING, "No function names for %s: %s.", *paths, why);
	else if (count)
		profile_note(profile, NOTE_WARNING, "No function names for %s and %zu more: %s.",
			     *paths, count - 1, why);
}

void code_note_unreadable(struct loader *loader)
{
	note_files(loader->profile, loader->changed_files.at, loader->changed_files.n,
		   "the build id here is not the one that was profiled");
	note_files(loader->profile, loader->missing_files.at, loader->missing_files.n,
		   "missing or unreadable on this machine");
}
