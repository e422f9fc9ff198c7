#include "sampler/output/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"
#include "lib/formats/recording/job.h"
#include "lib/formats/recording/recording.h"

/*
 * The oldest recording waits under this name to be deleted or put back. That is inside the previous
 * one, so that it goes with that if the recorder is killed meanwhile.
 */
#define REPLACED "replaced-recording"

struct folder {
	char *path, *old_path;
	int fd;    /* -1 until the new folder is ours to fill */
	bool made; /* we made the new folder; else it had empty_mode */
	mode_t empty_mode;
	bool set_aside; /* what was at old_path is in the previous recording, as REPLACED */
	bool moved;     /* the previous recording is at old_path */
	bool committed;
};

struct listing {
	VEC(char *) own, folders;
	char *foreign; /* one entry that no recorder wrote, if any */
};

static void listing_free(struct listing *listing)
{
	vec_each(name, &listing->own)
		free(*name);
	vec_free(&listing->own);
	vec_each(name, &listing->folders)
		free(*name);
	vec_free(&listing->folders);
	free(listing->foreign);
}

static bool is_own_file(int fd, const char *name)
{
	struct stat status;

	return fnmatch(RECORDING_OWN_FILES, name, FNM_EXTMATCH) == 0 &&
	       fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode);
}

static int open_folder_at(int fd, const char *path)
{
	return openat(fd, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int list(int fd, struct listing *out);

static bool is_own_folder(int fd, const char *name)
{
	CLEANUP(listing_free) struct listing listing = { 0 };
	bool is_part = fnmatch(JOB_PART_PREFIX "*", name, 0) == 0;
	CLEANUP(fd_closep)
	int inner = is_part || !strcmp(name, REPLACED) ? open_folder_at(fd, name) : -1;

	return inner >= 0 && (!is_part || recording_version(inner) >= 0) &&
	       list(inner, &listing) == 0 && !listing.foreign;
}

static int list(int fd, struct listing *out)
{
	struct dirent **entries;
	int count = scandirat(fd, ".", &entries, NULL, NULL);

	if (count < 0)
		return -1;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (is_own_file(fd, name))
			*vec_add(&out->own) = mem_string(name);
		else if (is_own_folder(fd, name))
			*vec_add(&out->folders) = mem_string(name);
		else if (!out->foreign && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			out->foreign = mem_string(name);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

static bool is_empty(int fd)
{
	CLEANUP(listing_free) struct listing listing = { 0 };

	return list(fd, &listing) == 0 && !listing.own.n && !listing.folders.n && !listing.foreign;
}

static void delete_own_folder(int fd, const char *name);

static void delete_own_files(int fd)
{
	CLEANUP(listing_free) struct listing listing = { 0 };

	list(fd, &listing);
	vec_each(name, &listing.own)
		unlinkat(fd, *name, 0);
	vec_each(name, &listing.folders)
		delete_own_folder(fd, *name);
}

static void delete_own_folder(int fd, const char *name)
{
	CLEANUP(fd_closep) int inner = open_folder_at(fd, name);

	if (inner < 0)
		return;
	delete_own_files(inner);
	unlinkat(fd, name, AT_REMOVEDIR);
}

static char *replaced_in(const char *path)
{
	return mem_format("%s/" REPLACED, path);
}

static int open_folder(const char *path)
{
	return open_folder_at(AT_FDCWD, path);
}

static int in_the_way(const char *path, struct error *err)
{
	return error_set(err, -EEXIST,
			 "%s exists and is not a recording; move it, or choose another -o", path);
}

static int in_use(const char *path, struct error *err)
{
	return error_set(err, -EBUSY, "another scaler-record is writing to %s; choose another -o",
			 path);
}

static bool still_at(int fd, const char *path)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* A recorder that is killed as it begins may leave only a format file, with nothing in it yet. */
static bool make_empty(int fd)
{
	CLEANUP(listing_free) struct listing listing = { 0 };
	struct stat format;

	if (list(fd, &listing) == 0 && listing.own.n == 1 && !listing.folders.n &&
	    !listing.foreign && fstatat(fd, RECORDING_FORMAT_FILE, &format, 0) == 0 &&
	    !format.st_size)
		unlinkat(fd, RECORDING_FORMAT_FILE, 0);
	return is_empty(fd);
}

/* Returns the locked descriptor of a folder that is empty or a recording. */
static int claim(const char *path, struct error *err)
{
	struct stat status;

	if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
		return error_set(err, -EEXIST, "%s is a symbolic link; give -o a folder", path);

	int fd = open_folder(path);

	if (fd < 0)
		return errno == ENOTDIR ? in_the_way(path, err)
					: error_from_errno(err, "cannot open %s", path);

	int rc = fd;

	/* A file system without locks is still good to record to. */
	if ((flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) || !still_at(fd, path))
		rc = in_use(path, err);
	else if (recording_version(fd) < 0 && !make_empty(fd))
		rc = in_the_way(path, err);
	if (rc < 0)
		close(fd);
	return rc;
}

/* Frees old_path for the previous recording, without deleting anything yet. */
static int set_oldest_aside(struct folder *folder, int previous, struct error *err)
{
	CLEANUP(listing_free) struct listing listing = { 0 };
	CLEANUP(fd_closep) int fd = claim(folder->old_path, err);

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	if (list(fd, &listing) < 0)
		return error_from_errno(err, "cannot read %s", folder->old_path);
	if (listing.foreign)
		return error_set(err, -ENOTEMPTY,
				 "cannot replace %s: it holds %s, which is no part of a recording; "
				 "move that, or choose another -o",
				 folder->old_path, listing.foreign);

	CLEANUP(freep) char *aside = replaced_in(folder->path);

	if (is_own_folder(previous, REPLACED))
		delete_own_folder(previous, REPLACED);
	if (rename(folder->old_path, aside) < 0)
		return error_from_errno(err, "cannot replace %s", folder->old_path);
	folder->set_aside = true;
	return 0;
}

static int keep_previous(struct folder *folder, int previous, struct error *err)
{
	int rc = set_oldest_aside(folder, previous, err);

	if (rc < 0)
		return rc;
	if (rename(folder->path, folder->old_path) < 0)
		return error_from_errno(err, "cannot keep the recording in %s as %s", folder->path,
					folder->old_path);
	folder->moved = true;
	return 0;
}

static int make_private(struct folder *folder, int fd, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return error_from_errno(err, "cannot open %s", folder->path);
	if (status.st_mode & S_ISVTX)
		return error_set(err, -EEXIST, "%s is shared by all users; give -o a name in it",
				 folder->path);
	/* Where we made it, only a file system without modes can fail here. */
	if (fchmod(fd, S_IRWXU) < 0 && !folder->made)
		return error_from_errno(err, "cannot make %s private", folder->path);
	folder->empty_mode = status.st_mode & ALLPERMS;
	folder->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return folder->fd < 0 ? error_from_errno(err, "cannot open %s", folder->path) : 0;
}

/* Ends with an empty, private and locked folder at path. */
static int make_room(struct folder *folder, struct error *err)
{
	for (;;) {
		folder->made = mkdir(folder->path, S_IRWXU) == 0;
		if (!folder->made && errno != EEXIST)
			return error_from_errno(err, "cannot create %s", folder->path);

		CLEANUP(fd_closep) int fd = claim(folder->path, err);

		if (fd < 0)
			return fd;
		if (is_empty(fd))
			return make_private(folder, fd, err);

		int rc = folder->moved ? in_the_way(folder->path, err)
				       : keep_previous(folder, fd, err);

		if (rc < 0)
			return rc;
	}
}

static int write_format(int at, const char *path, struct error *err)
{
	CLEANUP(fd_closep)
	int fd = openat(at, RECORDING_FORMAT_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			S_IRUSR | S_IWUSR);

	if (fd < 0 || dprintf(fd, RECORDING_MAGIC "%d\n", RECORDING_VERSION) < 0)
		return error_from_errno(err, "cannot write to %s", path);
	return 0;
}

int folder_create(const char *path, struct folder **out, struct error *err)
{
	struct folder *folder = NEW(struct folder);
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	folder->path = mem_format("%.*s", (int)length, path);
	folder->old_path = mem_format("%s" RECORDING_OLD_SUFFIX, folder->path);
	folder->fd = -1;

	int rc = make_room(folder, err);

	if (rc == 0)
		rc = write_format(folder->fd, folder->path, err);
	if (rc < 0)
		folder_close(folder);
	else
		*out = folder;
	return rc;
}

/* Another rank may be writing the format file just now, and its part comes only after that. */
static bool is_ours_to_share(int fd)
{
	CLEANUP(listing_free) struct listing listing = { 0 };
	bool is_new = list(fd, &listing) == 0 && !listing.foreign &&
		      (!listing.own.n ||
		       (listing.own.n == 1 && !strcmp(listing.own.at[0], RECORDING_FORMAT_FILE)));

	return is_new || recording_version(fd) >= 0;
}

int folder_share(const char *path, struct error *err)
{
	if (mkdir(path, S_IRWXU) < 0 && errno != EEXIST)
		return error_from_errno(err, "cannot create %s", path);

	int fd = open_folder(path), rc;

	if (fd < 0)
		return errno == ENOTDIR ? in_the_way(path, err)
					: error_from_errno(err, "cannot open %s", path);
	if (flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		rc = in_use(path, err);
	else if (!is_ours_to_share(fd))
		rc = in_the_way(path, err);
	else if ((rc = write_format(fd, path, err)) == -EEXIST)
		rc = 0;
	if (rc < 0)
		close(fd);
	return rc < 0 ? rc : fd;
}

int folder_fd(const struct folder *folder)
{
	return folder->fd;
}

bool folder_replaces(const struct folder *folder)
{
	return folder && folder->moved;
}

void folder_commit(struct folder *folder)
{
	CLEANUP(freep) char *oldest = replaced_in(folder->old_path);

	folder->committed = true;
	if (folder->set_aside)
		delete_own_folder(AT_FDCWD, oldest);
}

/* rmdir and rename refuse to remove a folder that holds anything, so no step can lose a file. */
static void undo(const struct folder *folder)
{
	CLEANUP(freep) char *oldest = replaced_in(folder->path);

	if (folder->fd >= 0) {
		delete_own_files(folder->fd);
		if (folder->made)
			rmdir(folder->path);
		else
			fchmod(folder->fd, folder->empty_mode);
	}
	if (folder->moved)
		rename(folder->old_path, folder->path);
	if (folder->set_aside)
		rename(oldest, folder->old_path);
}

void folder_close(struct folder *folder)
{
	if (!folder)
		return;
	if (!folder->committed)
		undo(folder);
	fd_closep(&folder->fd);
	free(folder->old_path);
	free(folder->path);
	free(folder);
}
