#include "sampler/cli/known_work.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define FRESH_PAGES 2000

/* Prefetchers fetch a line's neighbour with it, so a chase leaves that out. */
#define NODE_SIZE 128
#define TIMES_THE_CACHE 4
#define MEMORY_LEAST                                                                \
	(256 * MIB) /* beyond a cache that the kernel does not tell of, and any TLB \
		     */
#define MEMORY_MOST (1024 * MIB)

#define LOOP __attribute__((section("known_loops"), noinline, no_sanitize("address", "undefined")))

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names for a section's ends */
extern const char __start_known_loops[], __stop_known_loops[];

bool known_work_holds(uint64_t address)
{
	return address >= (uintptr_t)__start_known_loops && address < (uintptr_t)__stop_known_loops;
}

/* Ten instructions a turn. Eight of them each wait for the one before, and one is a branch. */
LOOP static void rotate(void *value, long turns)
{
#ifdef __aarch64__
	__asm__ volatile("1: .rept 8; ror %0, %0, #3; .endr; subs %1, %1, #1; b.ne 1b"
			 : "+r"(value), "+r"(turns)::"cc");
#else
	__asm__ volatile("1: .rept 8; ror $3, %0; .endr; dec %1; jnz 1b"
			 : "+r"(value), "+r"(turns)::"cc");
#endif
}

/* Knuth's generator for MMIX. Modulo any power of two, it visits every number before it repeats. */
#define RANDOM_AFTER(n) ((n)*6364136223846793005ULL + 1442695040888963407ULL)

LOOP static void toss_coins(void *unused, long turns)
{
	(void)unused;
	for (uint64_t random = 1; turns; turns--) {
		random = RANDOM_AFTER(random);
		if (random >> 63)
			__asm__ volatile("nop");
	}
}

static void *map_small_pages(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

static void *map_fresh_pages(struct cache_sizes unused)
{
	(void)unused;
	return map_small_pages((size_t)FRESH_PAGES * getpagesize());
}

LOOP static void touch_pages(void *memory, long turns)
{
	for (long page = getpagesize(); turns--;)
		((volatile char *)memory)[turns * page] = 1;
}

/* One cycle of pointers in random order, over the largest power of two within `most` bytes. */
static void *link_nodes(size_t most)
{
	size_t size = (size_t)1 << (63 - __builtin_clzl(most)), count = size / NODE_SIZE;
	char *nodes = map_small_pages(size);

	for (size_t i = 0; nodes && i < count; i++)
		*(void **)(nodes + i * NODE_SIZE) = nodes + RANDOM_AFTER(i) % count * NODE_SIZE;
	return nodes;
}

static void *link_within_l2(struct cache_sizes caches)
{
	return caches.first && caches.second >= 8 * caches.first ? link_nodes(caches.second / 2)
								 : NULL;
}

static void *link_beyond_caches(struct cache_sizes caches)
{
	size_t size = MAX(caches.second, caches.third) * TIMES_THE_CACHE * 2;

	return link_nodes(MIN(MAX(size, MEMORY_LEAST), MEMORY_MOST));
}

LOOP static void chase(void *node, long turns)
{
	while (turns--)
		node = *(void *volatile *)node;
}

static void pass_a_byte(void *unused, long turns)
{
	int there[2], back[2];
	char byte = 0;

	(void)unused;
	if (pipe(there) < 0 || pipe(back) < 0)
		_exit(1);

	pid_t child = fork();

	for (long i = 0; i < turns / 2; i++)
		if (child < 0 || (child && write(there[1], &byte, 1) < 0) ||
		    read(child ? back[0] : there[0], &byte, 1) < 0 ||
		    (!child && write(back[1], &byte, 1) < 0))
			_exit(1);
	if (!child)
		_exit(0);
	wait(NULL);
}

#define FIGURES(...) ((const struct known_figure[]){ __VA_ARGS__, { 0 } })
/* clang-format off */
#define PER(base, event, low, high) { event, base, low, high, 0 }
#define NEVER(event) PER(KNOWN_TURN, event, 0, 0.01)
#define HALF(event) PER(KNOWN_TURN, event, 0.35, 1)
/* A load that misses can bring a page walk's misses, and a prefetch. */
#define MISSED(event) PER(KNOWN_TURN, event, 0.3, 4)
/* clang-format on */

const struct known_work known_works[] = {
	{ "new pages", NULL, false, FRESH_PAGES, map_fresh_pages, touch_pages,
	  FIGURES(PER(KNOWN_TURN, "page-faults", 0.95, 1.1)) },
	{ "arithmetic", "branch,frontend,topdown", false, 50000000, NULL, rotate,
	  FIGURES(PER(KNOWN_SAMPLE, "task-clock", 0.9, 1),
		  PER(KNOWN_TURN, "instructions", 9.5, 10.5),
		  PER(KNOWN_SAMPLE, "instructions", 0.9, 1), PER(KNOWN_TURN, "cycles", 7.5, 32),
		  PER(KNOWN_SAMPLE, "cycles", 0.9, 1), PER(KNOWN_TURN, "branches", 0.9, 1.1),
		  NEVER("branch-misses"), NEVER("cache-misses"), NEVER("L1-icache-load-misses"),
		  NEVER("iTLB-load-misses"), PER("cycles", "topdown-slots", 1.5, 12),
		  PER(KNOWN_TURN, "topdown-retiring", 5, 20)) },
	{ "coin tosses", "branch,topdown", true, 20000000, NULL, toss_coins,
	  FIGURES(HALF("branch-misses"), HALF("conditional-branch-misses"),
		  PER("topdown-slots", "topdown-frontend", 0.01, 1),
		  PER("cycles", "stalled-cycles-frontend", 0.01, 1)) },
	{ "loads from L2", "cache", true, 30000000, link_within_l2, chase,
	  FIGURES(MISSED("L1-dcache-load-misses"), PER(KNOWN_TURN, "L2-load-misses", 0, 0.25),
		  PER(KNOWN_TURN, "LLC-load-misses", 0, 0.1),
		  { "cache-misses", KNOWN_TURN, 0.3, 4, 1 << CACHE_L1 },
		  { "cache-misses", KNOWN_TURN, 0, 0.25, 1 << CACHE_L2 | 1 << CACHE_LAST }) },
	{ "loads from memory", "cache,topdown", true, 2000000, link_beyond_caches, chase,
	  FIGURES(MISSED("cache-misses"), MISSED("L1-dcache-load-misses"), MISSED("L2-load-misses"),
		  MISSED("LLC-load-misses"), MISSED("dTLB-load-misses"),
		  PER("topdown-slots", "topdown-backend", 0.4, 1.1),
		  PER("cycles", "stalled-cycles-backend", 0.4, 2)) },
	{ 0 },
};

const struct known_work known_switches = {
	"switches", NULL, false, 20000, NULL, pass_a_byte, NULL
};
