#include "interpose/arena/store.h"

#include "interpose/base/freestanding.h"
#include "interpose/join/stay.h"
#include "interpose/join/troubles.h"

#define SPARE_AFTER_SHRINKING (16U << 20)
#define MAX_CHAIN 4096 /* a damaged bucket must not hang the program */

struct arena *arena;
uint32_t store_mapped;

static bool is_mapped(uint32_t block, uint32_t bytes)
{
	return (uint64_t)block + bytes <= __atomic_load_n(&store_mapped, __ATOMIC_SEQ_CST);
}

static uint32_t take_freed(enum block_size size)
{
	uint64_t head = __atomic_load_n(&arena->free[size], __ATOMIC_ACQUIRE);

	while ((uint32_t)head && is_mapped((uint32_t)head, arena_block_bytes(size))) {
		uint32_t *link = store_at((uint32_t)head);
		uint64_t next = ((head >> 32) + 1) << 32 | __atomic_load_n(link, __ATOMIC_RELAXED);

		if (__atomic_compare_exchange_n(&arena->free[size], &head, next, false,
						__ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
			*link = 0;
			return store_offset(link);
		}
	}
	return 0;
}

uint32_t store_take(enum block_size size)
{
	uint32_t bytes = arena_block_bytes(size);
	uint32_t block = take_freed(size);

	if (block)
		return block;
	block = __atomic_load_n(&arena->used, __ATOMIC_RELAXED);
	do {
		if (!is_mapped(block, bytes)) {
			arena->full = 1;
			return 0;
		}
	} while (!__atomic_compare_exchange_n(&arena->used, &block, block + bytes, false,
					      __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
	return is_mapped(block, bytes) ? block : 0;
}

void store_shrink(void)
{
	uint32_t before = store_mapped;
	uint32_t keep = arena->used + SPARE_AFTER_SHRINKING;

	if (keep >= before)
		return;
	__atomic_store_n(&store_mapped, keep, __ATOMIC_SEQ_CST);
	/* Another thread may have taken more in between. */
	uint32_t used = __atomic_load_n(&arena->used, __ATOMIC_SEQ_CST);

	keep = ((used > keep ? used : keep) + ARCH_MAX_PAGE - 1) & -ARCH_MAX_PAGE;
	if (keep < before)
		SYSCALL(SYS_munmap, store_at(keep), before - keep);
}

/* Offsets of entries count from arena->entries, and 0 is none. */
static struct arena_entry *entry_at(uint32_t offset)
{
	return (struct arena_entry *)(arena->entries + offset % ARENA_ENTRY_BYTES);
}

struct arena_entry *store_entry(enum entry_kind kind, uint32_t id)
{
	return entry_at(arena->by_id[kind][id % ARENA_MAX_IDS]);
}

static uint32_t *bucket_for(union entry_key key, const char *text, size_t size)
{
	uint64_t hash = hash_bytes(hash_word(hash_word(0, key.words[0]), key.words[1]), text, size);

	return &arena->buckets[(hash >> 32) % ARENA_BUCKETS];
}

static uint32_t find(uint32_t offset, enum entry_kind kind, union entry_key key, const char *text,
		     size_t size)
{
	for (int i = 0; offset && i < MAX_CHAIN; i++) {
		const struct arena_entry *entry = entry_at(offset);

		if (entry->kind == kind && entry->key.words[0] == key.words[0] &&
		    entry->key.words[1] == key.words[1] && entry->text_size == size &&
		    memcmp(entry->text, text, size) == 0)
			return offset;
		offset = entry->next;
	}
	return 0;
}

static uint32_t add(enum entry_kind kind, union entry_key key, const char *text, size_t size)
{
	size_t bytes = (offsetof(struct arena_entry, text) + size + 8) & ~(size_t)7;

	if (arena->entry_bytes + bytes > ARENA_ENTRY_BYTES || arena->ids[kind] >= ARENA_MAX_IDS)
		return 0;
	uint32_t offset = __atomic_fetch_add(&arena->entry_bytes, bytes, __ATOMIC_RELAXED);
	uint32_t id = __atomic_add_fetch(&arena->ids[kind], 1, __ATOMIC_RELAXED);

	if (offset + bytes > ARENA_ENTRY_BYTES || id >= ARENA_MAX_IDS)
		return 0;
	struct arena_entry *entry = entry_at(offset);

	entry->id = id;
	entry->kind = kind;
	entry->key = key;
	entry->text_size = (uint32_t)size;
	memcpy(entry->text, text, size);
	__atomic_store_n(&arena->by_id[kind][id], offset, __ATOMIC_RELEASE);
	return offset;
}

struct arena_entry *store_intern(enum entry_kind kind, union entry_key key, const char *text,
				 size_t size)
{
	uint32_t *bucket = bucket_for(key, text, size);
	uint32_t head = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
	uint32_t added = 0;

	do {
		uint32_t found = find(head, kind, key, text, size);

		if (found)
			return entry_at(found);
		if (!added)
			added = add(kind, key, text, size);
		if (!added) {
			arena->entries_full = true;
			return NULL;
		}
		entry_at(added)->next = head;
	} while (!__atomic_compare_exchange_n(bucket, &head, added, false, __ATOMIC_RELEASE,
					      __ATOMIC_ACQUIRE));
	return entry_at(added);
}

void store_stray(uint32_t edge, uint64_t calls)
{
	if (!edge) {
		__atomic_add_fetch(&arena->uncounted, calls, __ATOMIC_RELAXED);
		return;
	}
	__atomic_add_fetch(&store_entry(ENTRY_EDGE, edge)->strays.count, calls, __ATOMIC_RELAXED);
	__atomic_add_fetch(&arena->strays, calls, __ATOMIC_RELEASE);
}

static void intern_trouble(enum trouble why, const char *text, size_t size)
{
	union entry_key key = { .words = { 0 } };

	key.trouble.why = why;
	if (!arena)
		return;
	uint32_t known = __atomic_load_n(&arena->ids[ENTRY_TROUBLE], __ATOMIC_RELAXED);

	if (store_id(store_intern(ENTRY_TROUBLE, key, text, size)) > known && joined)
		troubles_remember(why, text, size);
}

void store_trouble(enum trouble why, const char *file)
{
	intern_trouble(why, file, strlen(file));
}

void store_trouble_with(enum trouble why, const char *file, const char *symbol)
{
	static char buffer[ARENA_PAGE] LARGE;
	struct builder text = BUILDER_OVER(buffer);

	builder_add_bytes(&text, file, strlen(file) + 1);
	builder_add(&text, symbol);
	intern_trouble(why, buffer, text.used);
}
