#include "interpose/shared/eligible.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpose/base/freestanding.h"

#define MAX_INTERPRETERS 5 /* the kernel's limits, both */
#define FIRST_LINE 256
#define LEAST_GLIBC "GLIBC_2.35"
#define VERSIONS_WITHIN (16U << 10)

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
static bool is_too_old(const char *loader)
{
	long fd = SYSCALL(SYS_openat, AT_FDCWD, loader, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char bytes[1024] = "";
	const size_t step = sizeof(bytes) - sizeof(LEAST_GLIBC);
	bool found = false;

	if (fd < 0)
		return false; /* the exec will fail, as it would have */
	for (size_t offset = 0; offset < VERSIONS_WITHIN && !found; offset += step) {
		long size = SYSCALL(SYS_pread64, fd, bytes, sizeof(bytes), offset);

		for (long at = 0; at + (long)sizeof(LEAST_GLIBC) <= size && !found; at++)
			found = bytes[at] == *LEAST_GLIBC &&
				memcmp(bytes + at, LEAST_GLIBC, sizeof(LEAST_GLIBC)) == 0;
	}
	SYSCALL(SYS_close, fd);
	return !found;
}

/* The shim is built for this machine's glibc. A loader at another path may be older. */
static enum trouble check_loader(long fd, const Elf64_Phdr *interpreter)
{
	char path[FIRST_LINE] = "";

	SYSCALL(SYS_pread64, fd, path, sizeof(path) - 1, interpreter->p_offset);
	if (strcmp(text_base_name(path), ARCH_LOADER) != 0)
		return TROUBLE_OTHER_LIBC;
	if (!text_after(path, "/lib") && !text_after(path, "/usr/lib"))
		return TROUBLE_OTHER_LIBC;
	return is_too_old(path) ? TROUBLE_OTHER_LIBC : TROUBLE_NONE;
}

static enum trouble check_elf(long fd, const Elf64_Ehdr *header, const char *path)
{
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != ARCH_MACHINE)
		return TROUBLE_OTHER_CPU;
	for (size_t i = 0; i < header->e_phnum; i++) {
		Elf64_Phdr segment = { 0 };

		SYSCALL(SYS_pread64, fd, &segment, sizeof(segment),
			header->e_phoff + i * sizeof(segment));
		if (segment.p_type == PT_INTERP)
			return check_loader(fd, &segment);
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
static enum trouble check_file(long fd, const char *path, char interpreter[FIRST_LINE])
{
	union {
		Elf64_Ehdr header;
		char text[FIRST_LINE];
	} start = { .text = "" };
	struct stat status = { 0 };

	if (SYSCALL(SYS_newfstatat, fd, "", &status, AT_EMPTY_PATH) < 0 || !S_ISREG(status.st_mode))
		return TROUBLES;
	if (SYSCALL(SYS_pread64, fd, start.text, FIRST_LINE - 1, 0) < 0)
		return TROUBLE_UNREADABLE;
	if (memcmp(start.text, ELFMAG, SELFMAG) == 0) {
		*interpreter = '\0';
		return is_privileged(fd, &status) ? TROUBLE_PRIVILEGED
						  : check_elf(fd, &start.header, path);
	}
	/* Text without a #! line is given to the shell, by those callers that run it at all. */
	copy_interpreter(text_after(start.text, "#!") ? start.text + 2 : "/bin/sh", interpreter);
	return *interpreter ? TROUBLE_NONE : TROUBLES;
}

enum trouble eligible_check(int folder, const char *path)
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
		enum trouble trouble = check_file(fd, path, interpreter);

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
