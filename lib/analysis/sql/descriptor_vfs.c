#include "lib/analysis/sql/descriptor_vfs.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter" /* SQLite sets every function's */

struct file {
	sqlite3_file base;
	int fd;
};

static int fd_of(const sqlite3_file *file)
{
	return ((const struct file *)file)->fd;
}

static int read_at(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
	ssize_t got = pread(fd_of(file), memset(bytes, 0, size), size, offset);

	return got == size ? SQLITE_OK : got < 0 ? SQLITE_IOERR_READ : SQLITE_IOERR_SHORT_READ;
}

static int write_at(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
	ssize_t put = pwrite(fd_of(file), bytes, size, offset);

	return put == size                  ? SQLITE_OK
	       : put < 0 && errno != ENOSPC ? SQLITE_IOERR_WRITE
					    : SQLITE_FULL;
}

static int cut_to(sqlite3_file *file, sqlite3_int64 size)
{
	return ftruncate(fd_of(file), size) < 0 ? SQLITE_IOERR_TRUNCATE : SQLITE_OK;
}

static int size_of(sqlite3_file *file, sqlite3_int64 *size)
{
	struct stat status = { 0 };
	int rc = fstat(fd_of(file), &status);

	*size = status.st_size;
	return rc < 0 ? SQLITE_IOERR_FSTAT : SQLITE_OK;
}

static int nothing(sqlite3_file *file)
{
	return 0;
}

static int granted(sqlite3_file *file, int how)
{
	return SQLITE_OK;
}

static int is_reserved(sqlite3_file *file, int *reserved)
{
	return *reserved = 0;
}

static int control(sqlite3_file *file, int operation, void *argument)
{
	return SQLITE_NOTFOUND;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *got)
{
	static const sqlite3_io_methods methods = {
		.iVersion = 1,
		.xClose = nothing,
		.xRead = read_at,
		.xWrite = write_at,
		.xTruncate = cut_to,
		.xSync = granted,
		.xFileSize = size_of,
		.xLock = granted,
		.xUnlock = granted,
		.xCheckReservedLock = is_reserved,
		.xFileControl = control,
		.xSectorSize = nothing,
		.xDeviceCharacteristics = nothing,
	};

	if (!(flags & SQLITE_OPEN_MAIN_DB))
		return SQLITE_CANTOPEN;
	*(struct file *)file = (struct file){ { &methods }, (int)strtol(name, NULL, 10) };
	if (got)
		*got = flags;
	return SQLITE_OK;
}

/* SQLite looks for a journal that an earlier writer left, and would delete it. */
static int exists(sqlite3_vfs *vfs, const char *name, int flags, int *found)
{
	return *found = 0;
}

static int name_in_full(sqlite3_vfs *vfs, const char *name, int size, char *full)
{
	sqlite3_snprintf(size, full, "%s", name);
	return SQLITE_OK;
}

const char *descriptor_vfs(void)
{
	static sqlite3_vfs vfs;

	if (vfs.zName)
		return vfs.zName;
	vfs = *sqlite3_vfs_find(NULL);
	vfs.szOsFile = sizeof(struct file);
	vfs.zName = "descriptor";
	vfs.xOpen = open_file;
	vfs.xAccess = exists;
	vfs.xFullPathname = name_in_full;
	sqlite3_vfs_register(&vfs, 0);
	return vfs.zName;
}
