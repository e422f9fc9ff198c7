#include "sampler/inject/subject.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "arch.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/symbols/mapping.h"
#include "lib/symbols/symbols.h"
#include "lib/unwind/unwind.h"
#include "sampler/launch/running.h"

#define MAX_OBJECTS 65536 /* in the loader's list, which may change as it is read */
#define ROOM_ALIGNMENT 16

struct object {
	Elf *elf;
	uint64_t bias;
	enum code_kind kind;
};

struct survey {
	struct subject *subject;
	const char *shim;
	VEC(struct object) objects;
	VEC(struct object) first; /* those of them that can never be unloaded */
	struct object libc, loader;
};

/* False also if the object has no table to look in. */
static bool find_symbol(const struct object *object, const char *name, GElf_Sym *symbol)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;
		Elf_Data *table = elf_getdata(section, NULL);

		for (int i = 0; gelf_getsym(table, i, symbol); i++) {
			const char *own = elf_strptr(object->elf, header.sh_link, symbol->st_name);

			if (symbol->st_shndx != SHN_UNDEF && own && !strcmp(own, name))
				return true;
		}
	}
	return false;
}

static void *address_of(const struct object *object, const char *name)
{
	GElf_Sym symbol;

	return find_symbol(object, name, &symbol) ? (void *)(object->bias + symbol.st_value) : NULL;
}

static uint64_t bias_of(Elf *elf, const struct perf_item *item)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    item->map.offset < segment.p_offset + segment.p_filesz)
			return item->map.start - item->map.offset + segment.p_offset -
			       segment.p_vaddr;
	return 0;
}

static bool is_named(const char *path, const char *name)
{
	const char *base = basename(path);

	return mapping_name_length(base) == strlen(name) && !strncmp(base, name, strlen(name));
}

/* One that was handed over by its descriptor has no path there, and so no known build id. */
static bool is_our_shim(const char *shim, const struct perf_item *item)
{
	char build_id[BUILD_ID_TEXT_SIZE];
	struct stat status;

	symbols_build_id(shim, build_id);
	return (stat(shim, &status) == 0 && status.st_ino == item->map.inode) ||
	       !strcmp(item->map.build_id, build_id);
}

/* The first is the executable. */
static enum code_kind kind_of(struct survey *survey, const struct object *object,
			      const struct perf_item *item)
{
	bool allocates = !object->elf || address_of(object, "malloc");

	if (is_named(item->map.path, "libc.so.6"))
		return CODE_LIBC;
	if (is_named(item->map.path, ARCH_LOADER))
		return CODE_LOADER;
	if (is_named(item->map.path, basename(survey->shim))) {
		survey->subject->has_other_shim |= !is_our_shim(survey->shim, item);
		return CODE_SHIM;
	}
	if (survey->objects.n)
		return allocates ? CODE_ALLOCATOR : CODE_PLAIN;
	survey->subject->has_own_allocator = allocates;
	return CODE_PLAIN;
}

/* The shim searches all code, and a borrowed thread should not wait for a disk. */
static void read_ahead(Elf *elf, const struct perf_item *item)
{
	size_t size = 0;
	char *file = elf_rawfile(elf, &size);

	if (file)
		madvise(file, MIN(size, item->map.offset + item->map.size), MADV_POPULATE_READ);
}

static void take_item(struct perf_item *item, void *context)
{
	struct survey *survey = context;
	struct subject *subject = survey->subject;

	unwinder_follow(subject->unwinder, item);
	if (item->kind != PERF_KIND_MAP || *item->map.path != '/' ||
	    maps_is_anonymous(item->map.path))
		return;
	Elf *elf = mapping_open(&(struct mapping){ item->map.path, item->map.build_id,
						   item->map.inode, item->pid, item->map.start },
				NULL);
	struct object object = { .elf = elf, .bias = elf ? bias_of(elf, item) : 0 };

	read_ahead(elf, item);
	object.kind = kind_of(survey, &object, item);
	*vec_add(&survey->objects) = object;
	*vec_add(&subject->code) = (struct code){ item->map.start, item->map.size, object.kind };
	if (object.kind == CODE_LOADER)
		survey->loader = object;
}

/*
 * What comes before the loader in its own list was loaded at the start. That also tells the
 * program's libc from those of dlmopen().
 */
static void find_first_objects(struct survey *survey)
{
	struct r_debug debug = { 0 };
	struct link_map map;
	bool is_early = true;

	subject_read(survey->subject, address_of(&survey->loader, "_r_debug"), &debug,
		     sizeof(debug));
	map.l_next = debug.r_map;
	for (int i = 0;
	     i < MAX_OBJECTS && subject_read(survey->subject, map.l_next, &map, sizeof(map)); i++) {
		vec_each(object, &survey->objects) {
			if (!object->elf || object->bias != map.l_addr)
				continue;
			if (object->kind == CODE_LIBC)
				survey->libc = *object;
			if (is_early || object->kind == CODE_LIBC)
				*vec_add(&survey->first) = *object;
			is_early = is_early && object->kind != CODE_LOADER;
			break;
		}
	}
}

static pthread_mutex_t *find_locks(const struct survey *survey)
{
	GElf_Sym symbol;

	if (!find_symbol(&survey->loader, LOADER_STATE, &symbol))
		return NULL;
	char *state = (char *)(survey->loader.bias + symbol.st_value);
	size_t size = MIN(symbol.st_size, UINT16_MAX);
	CLEANUP(freep) char *copy = mem_zeroed(1, size + 1);
	ptrdiff_t offset = subject_read(survey->subject, state, copy, size)
				   ? loader_locks_offset(copy, size)
				   : -1;

	return offset < 0 ? NULL : (pthread_mutex_t *)(state + offset);
}

/* Nobody uses what lies between the end of a segment and the end of its page. 0 if it is too
 * little.
 */
static uint64_t room_in(const struct object *object, unsigned flags, size_t size)
{
	GElf_Phdr segment;
	uint64_t page = getpagesize(), room = 0;

	for (int i = 0; gelf_getphdr(object->elf, i, &segment); i++) {
		uint64_t end = object->bias + segment.p_vaddr + segment.p_memsz;

		if (segment.p_type != PT_LOAD)
			continue;
		if (room && (object->bias + segment.p_vaddr) / page <= room / page)
			room = 0;
		/* The last such segment, since the start of a writable one may be sealed. */
		if ((segment.p_flags & flags) == flags && roundup(end, page) - end >= size)
			room = (roundup(end, page) - size);
		else if ((segment.p_flags & flags) == flags)
			room = 0;
	}
	return room;
}

/* Libc's if possible, so that the executable stays as it is. */
static bool find_room(const struct survey *survey)
{
	size_t code = roundup(landing_code_end - landing_code, ROOM_ALIGNMENT);
	size_t data = roundup(sizeof(struct mailbox), ROOM_ALIGNMENT);
	uint64_t landing = room_in(&survey->libc, PF_X, code);
	uint64_t mailbox = room_in(&survey->libc, PF_W, data);

	vec_each(object, &survey->first) {
		landing = landing ?: room_in(object, PF_X, code);
		if (object->kind != CODE_LOADER) /* which allocates from the end of its data */
			mailbox = mailbox ?: room_in(object, PF_W, data);
	}
	survey->subject->landing = landing;
	survey->subject->libc.mailbox = (struct mailbox *)mailbox;
	return landing && mailbox;
}

static bool find_functions(const struct survey *survey, const struct object *libc)
{
	struct landing_libc *out = &survey->subject->libc;
	GElf_Sym number, last_error;

	if (!address_of(libc, "_dl_find_object") || !find_symbol(libc, "errno", &number) ||
	    !find_symbol(libc, "__libc_dlerror_result", &last_error))
		return false;
	*out = (struct landing_libc){
		.open = address_of(libc, "dlopen"),
		.find = address_of(libc, "dlsym"),
		.explain = address_of(libc, "dlerror"),
		.try_lock = address_of(libc, "pthread_mutex_trylock"),
		.unlock = address_of(libc, "pthread_mutex_unlock"),
		.locate_errno = address_of(libc, "__errno_location"),
		.last_error = (ptrdiff_t)(last_error.st_value - number.st_value),
		.locks = find_locks(survey),
	};
	return out->open && out->find && out->explain && out->try_lock && out->unlock &&
	       out->locate_errno && out->locks;
}

static void find_lock_free(struct subject *subject, const struct object *libc)
{
	static const char *const names[] = { "select",    "pselect",         "poll",
					     "ppoll",     "epoll_wait",      "epoll_pwait",
					     "pause",     "sigsuspend",      "sigprocmask",
					     "nanosleep", "clock_nanosleep", "read",
					     "accept",    "accept4",         "pthread_sigmask" };
	GElf_Sym symbol;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (find_symbol(libc, names[i], &symbol))
			*vec_add(&subject->lock_free) = (struct code){ libc->bias + symbol.st_value,
								       symbol.st_size, CODE_LIBC };
}

static int conclude(struct survey *survey, struct error *err)
{
	const struct object *libc = &survey->libc;

	vec_each(object, &survey->objects)
		if (!object->elf && (object->kind == CODE_LIBC || object->kind == CODE_LOADER))
			return error_set(
				err, -EACCES,
				"its glibc has been replaced on disk since it started; run "
				"this with sudo, or restart it");
	if (survey->loader.elf)
		find_first_objects(survey);
	if (!libc->elf)
		return error_set(err, -EAGAIN,
				 "it has not loaded glibc; record it without --inject");
	if (!find_functions(survey, libc))
		return error_set(err, -ENOTSUP,
				 "its glibc is older than 2.35, or of an unknown layout; run it "
				 "with a newer one, or record it without --inject");
	find_lock_free(survey->subject, libc);
	if (!find_room(survey))
		return error_set(err, -ENOSPC,
				 "its code leaves no room for the loading of the shim; start it "
				 "under scaler-record, with --paused if need be");
	if (survey->subject->has_other_shim)
		return error_set(err, -EEXIST,
				 "it has the shim of another build of Scaler, which cannot be "
				 "unloaded; use that build, or restart it");
	return 0;
}

int subject_open(struct subject *subject, pid_t pid, const char *shim, struct error *err)
{
	tid_list threads = running_threads(pid);
	CLEANUP(freep) char *path = mem_format("/proc/%d/mem", threads.n ? threads.at[0] : pid);
	struct survey survey = { .subject = subject, .shim = shim };

	*subject = (struct subject){ .pid = pid,
				     .memory = open(path, O_RDWR | O_CLOEXEC),
				     .unwinder = unwinder_new(basename(shim)) };
	int rc = !threads.n            ? error_set(err, -ESRCH, "it has ended")
		 : subject->memory < 0 ? error_from_errno(err, "cannot open %s", path)
				       : 0;

	if (rc == 0) {
		running_describe(pid, &threads, take_item, &survey);
		rc = conclude(&survey, err);
	}
	vec_each(object, &survey.objects)
		elf_end(object->elf);
	vec_free(&survey.objects);
	vec_free(&survey.first);
	vec_free(&threads);
	return rc;
}

void subject_close(struct subject *subject)
{
	fd_closep(&subject->memory);
	unwinder_free(TAKE(subject->unwinder));
	vec_free(&subject->code);
	vec_free(&subject->lock_free);
}

enum code_kind subject_code_at(const struct subject *subject, uint64_t address)
{
	if (address - subject->landing < (size_t)(landing_code_end - landing_code))
		return CODE_SHIM;
	vec_each(code, &subject->code)
		if (address - code->start < code->size)
			return code->kind;
	return CODE_UNKNOWN;
}

bool subject_is_lock_free(const struct subject *subject, uint64_t address)
{
	vec_each(code, &subject->lock_free)
		if (address - code->start < code->size)
			return true;
	return false;
}

bool subject_read(const struct subject *subject, const void *address, void *out, size_t size)
{
	return pread(subject->memory, out, size, (off_t)address) == (ssize_t)size;
}

bool subject_is_loading(const struct subject *subject)
{
	pthread_mutex_t locks[LOADER_LOCKS];

	return !subject_read(subject, subject->libc.locks, locks, sizeof(locks)) ||
	       locks[LOCK_LOAD].__data.__lock || locks[LOCK_LIST].__data.__lock ||
	       locks[LOCK_TLS].__data.__lock;
}
