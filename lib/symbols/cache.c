#include "lib/symbols/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "config.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"

/* Another version may lay the content out otherwise. */
#define KEY_FORMAT PACKAGE_VERSION " %s"

/* For the folder. No one file may take more than a quarter of it. */
#define TOTAL_SIZE_MAX ((off_t)256 << 20)

struct header {
	char key[124];
	uint32_t checksum; /* of the rest of the file, which a crash may have left unwritten */
};

/* Under sudo the variables may name another user's folder, which is not ours to fill or trust. */
static int open_own_folder(int parent, const char *path, bool create)
{
	struct stat status;

	if (create)
		mkdirat(parent, path, 0700);

	int fd = openat(parent, path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0 && (fstat(fd, &status) < 0 || status.st_uid != geteuid()))
		fd_closep(&fd);
	return fd;
}

static int open_folder(bool create)
{
	const char *given = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	bool is_given = given && *given == '/';
	CLEANUP(fd_closep) int start = open_own_folder(AT_FDCWD, is_given ? given : home ?: "", false);
	CLEANUP(fd_closep) int caches = open_own_folder(start, is_given ? "." : ".cache", create);

	return open_own_folder(caches, "scaler", create);
}

static struct header header_for(const char *key)
{
	struct header header = { 0 };

	snprintf(header.key, sizeof(header.key), KEY_FORMAT, key);
	return header;
}

bool cache_find(const char *name, const char *key, struct cached *out)
{
	CLEANUP(fd_closep) int folder = open_folder(false);
	CLEANUP(fd_closep) int fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct header wanted = header_for(key);
	struct stat status;

	if (!*key || fd < 0 || fstat(fd, &status) < 0 || status.st_size <= (off_t)sizeof(wanted))
		return false;

	struct header *found =
		mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

	if (found == MAP_FAILED)
		return false;
	*out = (struct cached){ found + 1, status.st_size - sizeof(*found) };
	if (memcmp(found->key, wanted.key, sizeof(wanted.key)) != 0 ||
	    found->checksum != libdeflate_crc32(0, out->bytes, out->size))
		cache_release(out);
	return out->bytes;
}

/* Deletes the oldest file, if they are too large together. */
static bool drop_oldest(int folder)
{
	DIR *files = fdopendir(openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	CLEANUP(freep) char *oldest = NULL;
	time_t oldest_time = 0;
	off_t total = 0;
	struct stat status;

	for (const struct dirent *file; files && (file = readdir(files));) {
		if (fstatat(folder, file->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		total += status.st_size;
		if (oldest && status.st_mtime >= oldest_time)
			continue;
		free(oldest);
		oldest = mem_string(file->d_name);
		oldest_time = status.st_mtime;
	}
	if (files)
		closedir(files);
	return oldest && total > TOTAL_SIZE_MAX && unlinkat(folder, oldest, 0) == 0;
}

void cache_keep(const char *name, const char *key, const void *bytes, size_t size)
{
	struct header header = header_for(key);
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)bytes, size } };
	struct rlimit limit;

	if (!*key || size > TOTAL_SIZE_MAX / 4 || getrlimit(RLIMIT_FSIZE, &limit) < 0 ||
	    limit.rlim_cur < sizeof(header) + size)
		return;

	/* It has no name until it is whole, so a recorder that is killed leaves nothing. */
	CLEANUP(fd_closep) int folder = open_folder(true);
	CLEANUP(fd_closep) int fd = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	CLEANUP(freep) char *unnamed = mem_format("/proc/self/fd/%d", fd);

	if (fd < 0)
		return;
	header.checksum = libdeflate_crc32(0, bytes, size);
	if (writev(fd, parts, ARRAY_SIZE(parts)) != (ssize_t)(sizeof(header) + size))
		return;
	unlinkat(folder, name, 0);
	linkat(AT_FDCWD, unnamed, folder, name, AT_SYMLINK_FOLLOW);
	while (drop_oldest(folder))
		continue;
}

void cache_release(struct cached *cached)
{
	if (cached->bytes)
		munmap((struct header *)cached->bytes - 1, sizeof(struct header) + cached->size);
	*cached = (struct cached){ 0 };
}
