#include "sampler/arena/huge.h"

#include <sys/mman.h>

#include "lib/base/util.h"
#include "sampler/arena/sharing.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* since Linux 6.1 */
#endif

/* Making the pages takes about as long as they save so many processes. */
#define WORTH_PROCESSES 32
#define TRIES 4 /* the kernel gives up if it finds a page in use */

/* The header with the first entries, and the first blocks. Each adds to a process's resident size. */
static const size_t starts[] = { 0, HUGE_BLOCKS };

#define VIEW_SIZE ((ARRAY_SIZE(starts) + 1) * ARENA_HUGE_PAGE)

static bool make_huge(struct huge *huge, struct arena *arena, size_t page)
{
	char *at = (char *)roundup((uintptr_t)huge->view, ARENA_HUGE_PAGE) + page * ARENA_HUGE_PAGE;

	/* With an old size of 0, this maps the same memory again. */
	return starts[page] + ARENA_HUGE_PAGE <= arena_mapped &&
	       mremap((char *)arena + starts[page], 0, ARENA_HUGE_PAGE,
		      MREMAP_MAYMOVE | MREMAP_FIXED, at) == at &&
	       madvise(at, ARENA_HUGE_PAGE, MADV_COLLAPSE) == 0;
}

void huge_note_process(struct huge *huge, struct arena *arena)
{
	if (++huge->processes % WORTH_PROCESSES || huge->processes > TRIES * WORTH_PROCESSES)
		return;
	if (!huge->view) {
		void *room = mmap(NULL, VIEW_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		huge->view = room == MAP_FAILED ? NULL : room;
	}
	for (size_t page = 0; huge->view && page < ARRAY_SIZE(starts); page++)
		if (!(huge->made >> page & 1) && make_huge(huge, arena, page))
			huge->made |= 1U << page;
}

void huge_free(struct huge *huge)
{
	if (huge->view)
		munmap(huge->view, VIEW_SIZE);
}
