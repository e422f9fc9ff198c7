#include "lib/symbols/mapping.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/symbols/image.h"

#define DELETED " (deleted)"
#define KEPT_MAX 64 /* each takes a descriptor, and is wanted within a few milliseconds */

static struct {
	pthread_mutex_t lock;
	size_t count; /* ever */
	struct kept_file {
		int fd;
		uint32_t pid;
		uint64_t inode;
		char build_id[BUILD_ID_TEXT_SIZE];
	} files[KEPT_MAX];
} kept = { .lock = PTHREAD_MUTEX_INITIALIZER };

struct search {
	const struct mapping *wanted;
	Elf *elf;
	struct mapping_source source;
};

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;

	return stat(one, &a) < 0 || stat(other, &b) < 0 ||
	       (a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

char *mapping_root(uint32_t pid)
{
	CLEANUP(freep) char *root = mem_format("/proc/%u/root", pid);
	CLEANUP(freep) char *mounts = mem_format("/proc/%u/ns/mnt", pid);

	return is_same_file(root, "/") && is_same_file(mounts, "/proc/self/ns/mnt") ? mem_string("")
										    : TAKE(root);
}

static bool is_wanted(const struct mapping *wanted, const char *build_id, uint64_t inode)
{
	if (*wanted->build_id)
		return image_same_build(wanted->build_id, build_id);
	/* overlayfs states another device, and may number its layers in the inode's high bits. */
	return !wanted->inode || (uint32_t)wanted->inode == (uint32_t)inode;
}

/* Takes the path. */
static bool try_path(struct search *search, char *path)
{
	Elf *elf = image_open(path, &search->source.status);
	char build_id[BUILD_ID_TEXT_SIZE];

	image_build_id(elf, build_id);
	if (elf && is_wanted(search->wanted, build_id, search->source.status.st_ino)) {
		search->elf = elf;
		search->source.path = path;
		return true;
	}
	elf_end(elf);
	free(path);
	return false;
}

size_t mapping_name_length(const char *path)
{
	size_t length = strlen(path), mark = strlen(DELETED);

	return length > mark && strcmp(path + length - mark, DELETED) == 0 ? length - mark : length;
}

/* By their last parts, since the rest depends on whose root they are seen from. */
static bool have_one_name(const char *one, const char *other)
{
	size_t length = mapping_name_length(one = basename(one));

	return length == mapping_name_length(other = basename(other)) &&
	       memcmp(one, other, length) == 0;
}

/* Takes one of /proc's links, and follows it only to a file of the right name. */
static bool try_link(struct search *search, char *link)
{
	char target[PATH_MAX] = "";

	if (readlink(link, target, sizeof(target) - 1) > 0 &&
	    have_one_name(target, search->wanted->path))
		return try_path(search, link);
	free(link);
	return false;
}

static bool holds_address(const char *range, uint64_t address)
{
	char *end;

	return strtoull(range, &end, 16) <= address && *end &&
	       address < strtoull(end + 1, NULL, 16);
}

/* Tries the links in a folder of /proc; with an address, only that of the map which holds it. */
static bool try_folder(struct search *search, uint32_t pid, const char *name, uint64_t address)
{
	CLEANUP(freep) char *path = mem_format("/proc/%u/%s", pid, name);
	DIR *folder = opendir(path);

	if (!folder)
		return false;
	for (const struct dirent *entry; !search->elf && (entry = readdir(folder));)
		if (!address || holds_address(entry->d_name, address))
			try_link(search, mem_format("%s/%s", path, entry->d_name));
	closedir(folder);
	return search->elf;
}

static char *own_link(int fd)
{
	return mem_format("/proc/self/fd/%d", fd);
}

void mapping_keep(uint32_t pid, int its_fd)
{
	CLEANUP(freep) char *link = mem_format("/proc/%u/fd/%d", pid, its_fd);
	struct stat status;
	int fd = image_open_regular(link, &status);

	if (fd < 0)
		return;

	CLEANUP(freep) char *path = own_link(fd);
	struct kept_file file = { .fd = fd, .pid = pid, .inode = status.st_ino };

	symbols_build_id(path, file.build_id);
	pthread_mutex_lock(&kept.lock);
	if (kept.count >= KEPT_MAX)
		close(kept.files[kept.count % KEPT_MAX].fd);
	kept.files[kept.count++ % KEPT_MAX] = file;
	pthread_mutex_unlock(&kept.lock);
}

/* Also learns whose file it is, if *pid does not say. */
static bool try_kept(struct search *search, uint32_t *pid)
{
	pthread_mutex_lock(&kept.lock);
	for (size_t i = 0; i < kept.count && i < KEPT_MAX && !search->elf; i++) {
		const struct kept_file *file = &kept.files[i];

		if (is_wanted(search->wanted, file->build_id, file->inode) &&
		    try_path(search, own_link(file->fd)) && !*pid)
			*pid = file->pid;
	}
	pthread_mutex_unlock(&kept.lock);
	return search->elf;
}

static bool find(struct search *search)
{
	const struct mapping *wanted = search->wanted;
	bool identified = *wanted->build_id || wanted->inode;
	uint32_t pid = wanted->pid;

	/* The plain path comes first because it outlasts the process. */
	if (identified && try_path(search, mem_string(wanted->path)))
		return true;

	bool was_kept = identified && try_kept(search, &pid);

	search->source.root = mapping_root(pid);
	/* Only a privileged user may open map_files. */
	return was_kept ||
	       try_path(search, mem_format("%s%s", search->source.root, wanted->path)) ||
	       try_link(search, mem_format("/proc/%u/exe", pid)) ||
	       (wanted->start && try_folder(search, pid, "map_files", wanted->start)) ||
	       (identified && try_folder(search, pid, "fd", 0));
}

Elf *mapping_open(const struct mapping *mapping, struct mapping_source *source)
{
	struct search search = { .wanted = mapping };

	if (*mapping->path == '/' && find(&search) && source) {
		*source = search.source;
		source->root = source->root ?: mem_string("");
		return search.elf;
	}
	free(search.source.path);
	free(search.source.root);
	return search.elf;
}

/* The nearest maps of files around an address. */
struct neighbours {
	char *first, *next; /* the paths of the last at offset 0 below it, and the next above it */
	uint64_t first_start, next_offset;
};

static void neighbours_free(struct neighbours *around)
{
	free(around->first);
	free(around->next);
}

static struct neighbours find_neighbours(uint32_t pid, uint64_t address)
{
	CLEANUP(freep) char *name = mem_format("/proc/%u/maps", pid);
	CLEANUP(freep) char *line = NULL;
	FILE *maps = fopen(name, "re");
	struct neighbours around = { 0 };
	size_t size;

	if (!maps)
		return around;
	while (!around.next && getline(&line, &size, maps) > 0) {
		char *path = strchr(line, '/');

		if (!path || maps_is_anonymous(path))
			continue;
		path[strcspn(path, "\n")] = '\0';

		uint64_t start = strtoull(line, NULL, 16);
		uint64_t offset = strtoull(line + strcspn(line, " ") + strlen(" r-xp "), NULL, 16);

		if (start > address) {
			around.next = mem_string(path);
			around.next_offset = offset;
		} else if (!offset && (!around.first || strcmp(around.first, path) != 0)) {
			free(around.first);
			around.first = mem_string(path);
			around.first_start = start;
		}
	}
	fclose(maps);
	return around;
}

/* The rest of a loaded file follows its code, while one that was loaded anew has offset 0. */
bool mapping_is_loaded(uint32_t pid, uint64_t address, const char *path)
{
	CLEANUP(neighbours_free) struct neighbours around = find_neighbours(pid, address);

	return around.next && around.next_offset && have_one_name(around.next, path);
}

/* The offset in a file of the code that is loaded so far from its start. */
static bool find_code(Elf *elf, uint64_t distance, uint64_t *offset)
{
	uint64_t page = getpagesize(), first = UINT64_MAX;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		first = MIN(first, segment.p_vaddr & -page);

		uint64_t address = first + distance;

		if ((segment.p_flags & PF_X) && address >= (segment.p_vaddr & -page) &&
		    address < segment.p_vaddr + segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

char *mapping_moved_from(uint32_t pid, uint64_t address, uint64_t *offset)
{
	CLEANUP(neighbours_free) struct neighbours around = find_neighbours(pid, address);

	if (!around.first || !around.next || strcmp(around.first, around.next) != 0)
		return NULL;

	Elf *elf = mapping_open(&(struct mapping){ around.first, "", 0, pid, around.first_start },
				NULL);
	bool found = find_code(elf, address - around.first_start, offset);

	elf_end(elf);
	return found ? TAKE(around.first) : NULL;
}

static char *read_soname(const struct mapping *mapping)
{
	Elf *elf = mapping_open(mapping, NULL);
	GElf_Shdr header;
	Elf_Data *dynamic =
		elf ? elf_getdata(image_section_of_type(elf, SHT_DYNAMIC, &header), NULL) : NULL;
	const char *name = NULL;
	GElf_Dyn entry;

	for (int i = 0; dynamic && !name && gelf_getdyn(dynamic, i, &entry); i++)
		if (entry.d_tag == DT_SONAME)
			name = elf_strptr(elf, header.sh_link, entry.d_un.d_val);

	char *copy = name ? mem_string(name) : NULL;

	elf_end(elf);
	return copy;
}

/* Unless it has renamed itself, that is the base name that it was run by. */
static char *read_process_name(uint32_t pid)
{
	CLEANUP(freep) char *path = mem_format("/proc/%u/comm", pid);
	CLEANUP(fd_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char name[NAME_MAX];
	ssize_t size = fd < 0 ? 0 : read(fd, name, sizeof(name));

	return size > 1 ? mem_format("%.*s", (int)size - 1, name) : NULL;
}

char *mapping_link_name(const struct mapping *mapping)
{
	if (*mapping->path != '/')
		return NULL;

	CLEANUP(freep) char *name = read_soname(mapping) ?: read_process_name(mapping->pid);
	CLEANUP(freep) char *file = mem_format("/proc/%u/root%s", mapping->pid, mapping->path);
	CLEANUP(freep)
	char *link = mem_format("%.*s%s", (int)(basename(file) - file), file, name ?: "");

	return name && !strchr(name, '/') && !access(file, F_OK) && !access(link, F_OK) &&
			       is_same_file(file, link)
		       ? TAKE(name)
		       : NULL;
}
