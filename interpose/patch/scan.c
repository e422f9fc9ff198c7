#include "interpose/patch/scan.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "interpose/adapters/offer.h"
#include "interpose/arena/reach.h"
#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"
#include "interpose/join/stay.h"
#include "interpose/patch/modules.h"
#include "interpose/patch/patch.h"
#include "interpose/patch/redirect.h"
#include "interpose/patch/restore.h"
#include "interpose/patch/slots.h"
#include "interpose/requests/marks.h"
#include "interpose/stacks/notices.h"

#define MAX_BUILD_ID 20
#define USUAL_PATH 192 /* a longer one goes to a buffer that costs a page */
#define MAX_SEGMENTS_KEPT 16
#define INTERPRETER_ARGUMENTS                                              \
	10 /* two for each of the five that the kernel lets run each other \
	    */

static __typeof__(dl_iterate_phdr) *iterate;
static __typeof__(_dl_find_object) *find_object;
static const struct r_debug_extended *namespaces;
static const char *executable_path;

/* The rest is guarded by the loader's own lock, which dl_iterate_phdr() holds for us. */
static uint32_t scan_number;
static unsigned long long loads, unloads; /* the loader's counts, as of the last scan */
static bool settled;
static bool scanning;
static struct module *first_added, **last_added;

static void add_build_id(const struct module *module, struct builder *text)
{
	size_t size = 0;
	const uint8_t *id = module_note(module, "GNU", NT_GNU_BUILD_ID, &size);

	for (size_t k = 0; k < 2 * size && k < 2 * MAX_BUILD_ID; k++)
		builder_add_bytes(text, &"0123456789abcdef"[id[k / 2] >> (k % 2 ? 0 : 4) & 15], 1);
}

/* A file that was loaded through its descriptor, as a memfd is, goes by the kernel's name. */
static const char *lasting_path(const char *path)
{
	static char target[PATH_MAX] LARGE;
	long length = text_after(path, "/proc/") || text_after(path, "/dev/fd/")
			      ? SYSCALL(SYS_readlinkat, AT_FDCWD, path, target, sizeof(target) - 1)
			      : 0;

	if (length <= 0 || *target != '/')
		return path;
	target[length] = '\0';
	return target;
}

/* The text of the object's entry. */
static struct builder describe(const struct module *module, const char *path, struct builder text)
{
	if (*path != '/') {
		long size = SYSCALL(SYS_getcwd, text.text, text.size);

		text.overflowed = size == -ERANGE;
		text.used = size > 0 ? size - 1 : 0;
		builder_add(&text, "/");
	}
	builder_add(&text, lasting_path(path));
	builder_add_bytes(&text, "", 1);
	add_build_id(module, &text);
	return text;
}

static void intern_object(struct module *module)
{
	const char *path = module->path;
	static char longest[2 * PATH_MAX] LARGE;
	char usual[USUAL_PATH + 2 * MAX_BUILD_ID];
	struct builder text = describe(module, path, BUILDER_OVER(usual));
	union entry_key key = { .words = { 0 } };

	if (text.overflowed)
		text = describe(module, path, BUILDER_OVER(longest));
	size_t without_id = strlen(text.text) + 1;
	uint32_t known = __atomic_load_n(&arena->ids[ENTRY_OBJECT], __ATOMIC_RELAXED);

	key.object.is_shim = module->map->l_ld == _DYNAMIC; /* and no adapter */
	if (text.used == without_id && !module->is_shim)
		key.object.inode = (uint32_t)reach_inode(path);
	module->object = store_id(store_intern(ENTRY_OBJECT, key, text.text, text.used));
	/* Without a build id the file may have been rebuilt since, and be the same object to us. */
	module->identity = text.used > without_id ? hash_bytes(0, text.text, text.used) : 0;
	if (module->object > known && !module->is_shim)
		reach_show_file(path);
}

/* Returns the object's size. */
static uintptr_t measure(struct module *module)
{
	uintptr_t start = UINTPTR_MAX, end = 0, text = UINTPTR_MAX, text_end = 0;

	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];
		uintptr_t from = module->dynamic.bias + segment->p_vaddr;

		if (segment->p_type != PT_LOAD)
			continue;
		start = from < start ? from : start;
		end = from + segment->p_memsz;
		if (segment->p_flags & PF_X) {
			text = from < text ? from : text;
			text_end = end;
		}
	}
	module->start = start;
	module->text = text;
	module->text_size = text_end ? text_end - text : 0;
	return end - start;
}

/* Of the free entries, the one whose slots fit best; so reloading uses up nothing. */
static struct module *free_module(const struct dynamic *dynamic)
{
	size_t slots_wanted = scan_number > 1 ? patch_slots_wanted(dynamic) : 0;
	struct module *best = NULL;

	for (struct module *module = modules; module < modules + module_count; module++)
		if (!module->size && module->slot_room >= slots_wanted &&
		    (!best || module->slot_room < best->slot_room))
			best = module;
	if (best || module_count == MAX_MODULES)
		return best;
	return &modules[module_count];
}

static bool is_system(const char *soname)
{
	return strcmp(soname, "libc.so.6") == 0 || strcmp(soname, "libm.so.6") == 0 ||
	       strcmp(soname, ARCH_LOADER) == 0;
}

/* An object is unmapped some time before a scan drops it, and may be looked up in between. */
static const ElfW(Phdr) *
	keep_segments(const struct module *module, const ElfW(Phdr) * segments, size_t count)
{
	static ElfW(Phdr) copies[MAX_MODULES][MAX_SEGMENTS_KEPT] LARGE;

	if (count > MAX_SEGMENTS_KEPT)
		return segments;
	return memcpy(copies[module - modules], segments, count * sizeof(*segments));
}

static void add_module(const struct link_map *map, const struct link_map *scope,
		       const ElfW(Phdr) * segments, size_t segment_count)
{
	const char *path = *map->l_name ? map->l_name : executable_path;
	struct dynamic dynamic;

	dynamic_read(map, &dynamic);
	struct module *module = free_module(&dynamic);

	if (!module) {
		store_trouble(TROUBLE_OBJECTS_FULL, modules[0].name);
		return;
	}
	module->dynamic = dynamic;
	module->permanent = scan_number == 1 && scope == namespaces->base.r_map && !real_is_last;
	module->segments =
		module->permanent ? segments : keep_segments(module, segments, segment_count);
	module->segment_count = segment_count;
	module->map = map;
	module->scope = scope;
	module->path = path;
	module->name = text_base_name(path);
	module->soname_hash = dynamic_hash(*dynamic.soname ? dynamic.soname : module->name).hash;
	module->seen = scan_number;
	module->is_shim = map->l_ld == _DYNAMIC;
	module->is_system = is_system(dynamic.soname);
	offer_consider(module);
	module->is_marked = module->is_patched = module->is_outdated = false;
	module->searched = 0;
	uintptr_t size = measure(module);

	intern_object(module);
	__atomic_store_n(&module->size, size, __ATOMIC_RELEASE);
	if (module == modules + module_count)
		__atomic_store_n(&module_count, module_count + 1, __ATOMIC_RELEASE);
	module->next_added = NULL;
	*last_added = module;
	last_added = &module->next_added;
	notice_module(module);
	marks_connect(module);
	patch_mark(module);
}

/* A reloaded object can have the same link_map at the same address, but not the same mark. */
static struct module *known_module(const struct link_map *map, bool check_mark)
{
	static uint32_t hint; /* objects come in nearly the table's order */

	for (uint32_t i = 0; i < module_count; i++) {
		struct module *module =
			&modules[hint + i - (hint + i < module_count ? 0 : module_count)];

		if (module->size && module->map == map && module->dynamic.entries == map->l_ld &&
		    (!check_mark || module->permanent || patch_is_intact(module))) {
			hint = module - modules + 1;
			return module;
		}
	}
	return NULL;
}

/* False if the object must be looked at again: another thread is still relocating it. */
static bool consider(const struct link_map *map, const struct link_map *scope,
		     const struct dl_phdr_info *executable)
{
	struct dl_find_object found;

	if (known_module(map, false))
		return true;
	if (map == namespaces->base.r_map) {
		add_module(map, scope, executable->dlpi_phdr, executable->dlpi_phnum);
		return true;
	}
	if (!map->l_ld || strcmp(map->l_name, "linux-vdso.so.1") == 0)
		return true;
	if (find_object(map->l_ld, &found) != 0)
		return false;
	/* A loader with holes between its segments is reported a segment at a time. */
	bool is_loader = map->l_addr == namespaces->base.r_ldbase;
	const ElfW(Ehdr) *header = is_loader ? (void *)map->l_addr : found.dlfo_map_start;

	/* Each namespace lists a stand-in for the one loader. */
	if (found.dlfo_link_map != map)
		return true;
	if (memcmp(header, ELFMAG, SELFMAG) == 0)
		add_module(map, scope, (const void *)((const char *)header + header->e_phoff),
			   header->e_phnum);
	else
		store_trouble(TROUBLE_NO_HEADER, text_base_name(map->l_name));
	return true;
}

static const struct r_debug_extended *next_namespace(const struct r_debug_extended *space)
{
	return space->base.r_version >= 2 ? space->r_next : NULL;
}

#define EACH_OBJECT(space, map)                                                 \
	for (const struct r_debug_extended *(space) = namespaces; (space);      \
	     (space) = next_namespace(space))                                   \
		for (const struct link_map *(map) = (space)->base.r_map; (map); \
		     (map) = (map)->l_next)

static void drop_unloaded(void)
{
	EACH_OBJECT(space, map)
	{
		struct module *module = known_module(map, true);

		if (module)
			module->seen = scan_number;
	}
	for (struct module *module = modules; module < modules + module_count; module++) {
		if (module->size && module->seen != scan_number) {
			__atomic_store_n(&module->size, 0, __ATOMIC_RELEASE);
			patch_forget(module);
		}
	}
}

static int scan_locked(struct dl_phdr_info *executable, size_t size, void *unused)
{
	/* glibc miscounts unloads once there are several namespaces. */
	bool unloaded = executable->dlpi_subs != unloads || next_namespace(namespaces);

	(void)size, (void)unused;
	if (scanning ||
	    (settled && executable->dlpi_adds == loads && executable->dlpi_subs == unloads))
		return 1;
	scanning = settled = true;
	loads = executable->dlpi_adds;
	unloads = executable->dlpi_subs;
	scan_number++;
	first_added = NULL;
	last_added = &first_added;
	if (unloaded)
		drop_unloaded();
	EACH_OBJECT(space, map)
	{
		settled &= consider(map, space->base.r_map, executable);
	}
	if (UNLIKELY(joined) && stay_phase() == STAY_JOINING)
		first_added = NULL;
	if (UNLIKELY(real_is_last) && scan_number == 1)
		modules_find_permanent();
	/* Patching asks which object a slot points to, so all must be known first. */
	for (struct module *added = first_added; added; added = added->next_added) {
		patch_module(added);
		if (!added->permanent && patch_may_be_late(added))
			store_trouble(TROUBLE_FOUND_LATE, added->name);
	}

	scanning = false;
	return 1;
}

void scan_again(void)
{
	if (iterate)
		iterate(scan_locked, NULL);
}

void scan_forget(void)
{
	for (struct module *module = modules; module < modules + module_count; module++)
		module->is_outdated = true;
}

static void catch_up(struct module *module)
{
	if (module->is_outdated) {
		intern_object(module);
		if (module->is_patched)
			restore_stubs(module);
		module->is_outdated = false;
	}
	if (!module->is_patched)
		patch_module(module);
	else if (module->searched)
		redirect_resume(module);
}

static int catch_up_locked(struct dl_phdr_info *executable, size_t size, void *done)
{
	scan_locked(executable, size, NULL);
	for (struct module *module = modules; module < modules + module_count; module++) {
		if (!module->size ||
		    (module->is_patched && !module->is_outdated && !module->searched))
			continue;
		catch_up(module);
		if (module->searched || arch_clock() > redirect_deadline)
			return 1;
	}
	*(bool *)done = true;
	return 1;
}

bool scan_catch_up(uint64_t deadline)
{
	bool done = !iterate;

	redirect_deadline = deadline;
	if (iterate)
		iterate(catch_up_locked, &done);
	redirect_deadline = 0;
	return done;
}

void scan_restore(void)
{
	EACH_OBJECT(space, map)
	{
		struct module *module = known_module(map, true);

		if (module && module->is_patched)
			restore_module(module);
	}
}

static int finish_locked(struct dl_phdr_info *executable, size_t size, void *unused)
{
	scan_locked(executable, size, unused);
	for (const struct module *module = modules; module < modules + module_count; module++)
		for (uint32_t i = 0; module->size && i < module->slot_count; i++)
			if (slots[module->first_slot + i].early > 0)
				slot_confirm(&slots[module->first_slot + i]);
	return 1;
}

void scan_finish(void)
{
	if (iterate)
		iterate(finish_locked, NULL);
}

static bool is_same_file(const char *one, const char *other)
{
	struct stat a = { 0 }, b = { 0 };

	return SYSCALL(SYS_newfstatat, AT_FDCWD, one, &a) == 0 &&
	       SYSCALL(SYS_newfstatat, AT_FDCWD, other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static bool is_lasting(const char *name)
{
	return name && !text_after(name, "/proc/") && !text_after(name, "/dev/");
}

static bool leads_to(const char *name, const char *path)
{
	return is_lasting(name) && is_same_file(path, name);
}

/* The kernel gives an interpreter the path of its script, after at most a few arguments of its own.
 */
static bool may_be_script(const char *executed, char **arguments)
{
	for (int i = 1; arguments[i - 1] && arguments[i] && i <= INTERPRETER_ARGUMENTS; i++)
		if (strcmp(arguments[i], executed) == 0)
			return true;
	return false;
}

/* A link's name is the one that the user knows. A script's interpreter is its first argument. */
static void find_executable(const char *executed, char **arguments, bool has_loader)
{
	static char usual[USUAL_PATH], path[PATH_MAX] LARGE;
	struct builder copy = BUILDER_OVER(path);

	executable_path = path;
	/* A process's folder in /proc is slow to make, and to remove. */
	if (has_loader && is_lasting(executed) && !may_be_script(executed, arguments)) {
		copy = strlen(executed) < sizeof(usual) ? BUILDER_OVER(usual) : copy;
		builder_add(&copy, executed);
		executable_path = copy.text;
		return;
	}
	SYSCALL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX - 1);
	/* The loader can be run as the program. */
	if (!*path || strcmp(text_base_name(path), ARCH_LOADER) == 0 || leads_to(executed, path))
		builder_add(&copy, executed);
	else if (leads_to(arguments[0], path))
		builder_add(&copy, arguments[0]);
}

void scan_start(const char *executed, char **arguments, bool has_loader)
{
	find_executable(executed, arguments, has_loader);
	/* The name _r_debug can mean a stale copy in the executable. */
	namespaces = real_from(ARCH_LOADER, "_r_debug");
	find_object = real_from("libc.so.6", "_dl_find_object");
	if (namespaces && find_object)
		iterate = real_from("libc.so.6", "dl_iterate_phdr");
	if (!iterate)
		store_trouble(TROUBLE_OTHER_LIBC, text_base_name(executable_path));
	scan_again();
}
