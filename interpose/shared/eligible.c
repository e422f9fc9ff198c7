#include "interpose/shared/eligible.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpose/base/freestanding.h"

#define MAX_INTERPRETERS 5 /* the kernel's limits, both */
#define FIRST_LINE 256
#define LEAST_GLIBC "GLIBC_2.35"
#define VERSIONS_WITHIN (16U << 10)

/* A program's file, whose first bytes mostly hold all that is wanted. */
struct file {
	long fd, size;
	uint64_t *good_loader;
	union {
		Elf64_Ehdr header;
		char text[1024];
	} start;
};

static void read_at(const struct file *file, void *bytes, size_t size, uint64_t offset)
{
	if (offset < (uint64_t)file->size && size <= file->size - offset)
		memcpy(bytes, file->start.text + offset, size);
	else
		SYSCALL(SYS_pread64, file->fd, bytes, size, offset);
}

static bool is_privileged(long fd, const struct stat *status)
{
	uid_t user = (uid_t)SYSCALL(SYS_getuid);
	gid_t group = (gid_t)SYSCALL(SYS_getgid);
	uid_t new_user = status->st_mode & S_ISUID ? status->st_uid : (uid_t)SYSCALL(SYS_geteuid);
	gid_t new_group = status->st_mode & S_ISGID ? status->st_gid : (gid_t)SYSCALL(SYS_getegid);

	return new_user != user || new_group != group ||
	       (user != 0 && SYSCALL(SYS_fgetxattr, fd, "security.capability", NULL, 0) > 0);
}

/* A chroot's glibc may be too old to load the shim. A loader lists its versions near its start. */
static bool is_too_old(struct file *spent, const char *loader)
{
	char *bytes = spent->start.text;
	const size_t step = sizeof(spent->start) - sizeof(LEAST_GLIBC);
	struct stat status = { 0 };
	bool found = false;

	if (SYSCALL(SYS_newfstatat, AT_FDCWD, loader, &status) == 0 &&
	    file_hash(&status) == __atomic_load_n(spent->good_loader, __ATOMIC_RELAXED))
		return false;
	long fd = SYSCALL(SYS_openat, AT_FDCWD, loader, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return false; /* the exec will fail, as it would have */
	for (size_t offset = 0; offset < VERSIONS_WITHIN && !found; offset += step) {
		long size = SYSCALL(SYS_pread64, fd, bytes, sizeof(spent->start), offset);

		for (long at = 0; at + (long)sizeof(LEAST_GLIBC) <= size && !found; at++)
			found = bytes[at] == *LEAST_GLIBC &&
				memcmp(bytes + at, LEAST_GLIBC, sizeof(LEAST_GLIBC)) == 0;
	}
	SYSCALL(SYS_close, fd);
	if (found)
		__atomic_store_n(spent->good_loader, file_hash(&status), __ATOMIC_RELAXED);
	return !found;
}

/* The shim is built for this machine's glibc. A loader at another path may be older. */
static enum trouble check_loader(struct file *file, const Elf64_Phdr *interpreter)
{
	char path[FIRST_LINE] = "";

	read_at(file, path, MIN(interpreter->p_filesz, sizeof(path) - 1), interpreter->p_offset);
	if (strcmp(text_base_name(path), ARCH_LOADER) != 0)
		return TROUBLE_OTHER_LIBC;
	if (!text_after(path, "/lib") && !text_after(path, "/usr/lib"))
		return TROUBLE_OTHER_LIBC;
	return is_too_old(file, path) ? TROUBLE_OTHER_LIBC : TROUBLE_NONE;
}

static enum trouble check_elf(struct file *file, const char *path)
{
	const Elf64_Ehdr *header = &file->start.header;

	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != ARCH_MACHINE)
		return TROUBLE_OTHER_CPU;
	for (size_t i = 0; i < header->e_phnum; i++) {
		Elf64_Phdr segment = { 0 };

		read_at(file, &segment, sizeof(segment), header->e_phoff + i * sizeof(segment));
		if (segment.p_type == PT_INTERP)
			return check_loader(file, &segment);
	}
	return strcmp(text_base_name(path), ARCH_LOADER) == 0 ? TROUBLE_NONE : TROUBLE_STATIC;
}

static void copy_interpreter(const char *line, char path[FIRST_LINE])
{
	while (*line == ' ' || *line == '\t')
		line++;
	while (*line && *line != ' ' && *line != '\t' && *line != '\n')
		*path++ = *line++;
	*path = '\0';
}

/* Fills `interpreter` if the file is a script. */
static enum trouble check_file(struct file *file, const char *path, char interpreter[FIRST_LINE])
{
	char *text = file->start.text;
	long fd = file->fd;
	struct stat status = { 0 };

	if (SYSCALL(SYS_newfstatat, fd, "", &status, AT_EMPTY_PATH) < 0 || !S_ISREG(status.st_mode))
		return TROUBLES;
	file->size = SYSCALL(SYS_pread64, fd, text, sizeof(file->start), 0);
	if (file->size < 0)
		return TROUBLE_UNREADABLE;
	if (memcmp(text, ELFMAG, SELFMAG) == 0) {
		*interpreter = '\0';
		return is_privileged(fd, &status) ? TROUBLE_PRIVILEGED : check_elf(file, path);
	}
	text[FIRST_LINE - 1] = '\0';
	/* Text without a #! line is given to the shell, by those callers that run it at all. */
	copy_interpreter(text_after(text, "#!") ? text + 2 : "/bin/sh", interpreter);
	return *interpreter ? TROUBLE_NONE : TROUBLES;
}

enum trouble eligible_check(int folder, const char *path)
{
	return eligible_check_again(folder, path, &(uint64_t){ 0 });
}

enum trouble eligible_check_again(int folder, const char *path, uint64_t *good_loader)
{
	char interpreter[FIRST_LINE] = "";

	for (int depth = 0; depth < MAX_INTERPRETERS; depth++) {
		bool by_path = *path;

		if (by_path && SYSCALL(SYS_faccessat, folder, path, X_OK) < 0)
			return TROUBLES;
		long fd = by_path ? SYSCALL(SYS_openat, folder, path,
					    O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
				  : folder;

		if (fd < 0)
			return TROUBLE_UNREADABLE;
		struct file file = { .fd = fd, .good_loader = good_loader };
		enum trouble trouble = check_file(&file, path, interpreter);

		if (by_path)
			SYSCALL(SYS_close, fd);
		if (trouble != TROUBLE_NONE || !*interpreter)
			return trouble;
		folder = AT_FDCWD;
		path = interpreter;
	}
	return TROUBLES;
}

static bool is_limited_below(int resource, uint64_t least)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	SYSCALL(SYS_prlimit64, 0, resource, NULL, &limit);
	return limit.rlim_cur < least;
}

enum trouble eligible_limits(void)
{
	if (is_limited_below(RLIMIT_AS, SHIM_LEAST_ADDRESS_SPACE))
		return TROUBLE_ADDRESS_SPACE;
	return is_limited_below(RLIMIT_DATA, SHIM_LEAST_DATA) ? TROUBLE_DATA_LIMIT : TROUBLE_NONE;
}
