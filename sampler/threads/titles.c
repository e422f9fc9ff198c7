#include "sampler/threads/titles.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/memory.h"
#include "lib/base/secrets.h"
#include "lib/base/util.h"

/* A compiler's source file comes after its many -I options. */
#define TITLE_MAX 8192

/* A server's child names itself soon after the fork, so looks begin often and grow rare. */
#define FIRST_PAUSE_NS (10 * NS_PER_MS)
#define LONGEST_PAUSE_NS NS_PER_S

static bool runs(int64_t pid, const char *executable)
{
	CLEANUP(freep) char *link = mem_format("/proc/%" PRId64 "/exe", pid);
	CLEANUP(freep) char *path = realpath(link, NULL);

	return path && !strcmp(path, executable);
}

/* NULL if the process has ended. A title is padded with NULs or spaces. */
static char *read_title(int64_t pid)
{
	CLEANUP(freep) char *path = mem_format("/proc/%" PRId64 "/cmdline", pid);
	CLEANUP(fd_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char words[TITLE_MAX + 1], *text = NULL;
	ssize_t size = fd < 0 ? 0 : read(fd, words, TITLE_MAX);
	struct secrets_state state = { 0 };

	while (size > 0 && (!words[size - 1] || words[size - 1] == ' '))
		size--;
	words[MAX(size, 0)] = '\0';
	for (const char *word = words; word < words + size; word += strlen(word) + 1) {
		CLEANUP(freep) char *masked = secrets_mask_word(&state, word);
		CLEANUP(freep) char *before = text;

		text = before ? mem_format("%s %s", before, masked) : TAKE(masked);
	}
	return text;
}

bool title_look(struct title *title, int64_t pid, const char *executable, int64_t now_ns)
{
	if (now_ns < title->due_ns)
		return false;
	title->pause_ns = MIN(MAX(2 * title->pause_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
	title->due_ns = now_ns + title->pause_ns;

	CLEANUP(freep) char *text = !executable || runs(pid, executable) ? read_title(pid) : NULL;

	if (!text || (title->text && !strcmp(text, title->text)))
		return false;
	SWAP(text, title->text);
	return true;
}

void title_forget(struct title *title)
{
	free(title->text);
	*title = (struct title){ 0 };
}
