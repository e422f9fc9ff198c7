#include "lib/symbols/source.h"

#include <libdeflate.h>

#include "lib/base/util.h"
#include "lib/symbols/image.h"

#define CHUNK_SIZE 65536

struct source_state source_read_state(const char *path)
{
	struct stat status;
	CLEANUP(fd_closep) int fd = *path == '/' ? image_open_regular(path, &status) : -1;
	struct source_state state = { 0 }, unreadable = { .size = -1 };
	char chunk[CHUNK_SIZE];

	if (fd < 0)
		return unreadable;
	state.modified_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
	while (state.size < status.st_size) {
		ssize_t size = read(fd, chunk, sizeof(chunk));

		if (size <= 0)
			return unreadable;
		state.hash = libdeflate_crc32(state.hash, chunk, size);
		state.size += size;
	}
	return state;
}

/* In place. A ".." that has nothing before it stays. */
static char *remove_dots(char *path)
{
	char *root = path + (*path == '/'), *floor = root, *out = root;

	for (const char *in = root; *in; in += strspn(in, "/")) {
		size_t length = strcspn(in, "/");
		bool up = length == 2 && in[0] == '.' && in[1] == '.';

		if (up && out > floor) {
			out = memrchr(floor, '/', out - floor) ?: floor;
		} else if (length > 1 || (length && *in != '.')) {
			if (out > root)
				*out++ = '/';
			out = (char *)memmove(out, in, length) + length;
			floor = up ? out : floor;
		}
		in += length;
	}
	*out = '\0';
	return path;
}

char *source_path(const char *folder, const char *file)
{
	size_t length = strlen(folder);
	/* A line table has the folder before some names already. */
	bool whole = *file == '/' || !length ||
		     (strncmp(file, folder, length) == 0 && file[length] == '/');
	char *path = whole ? mem_string(file) : mem_format("%s/%s", folder, file);
	/* Where ".." follows a link, as in clang's /bin/../lib, only the file system can tell. */
	char *real = *path == '/' && strstr(path, "/../") ? realpath(path, NULL) : NULL;

	if (!real)
		return remove_dots(path);
	free(path);
	return real;
}
