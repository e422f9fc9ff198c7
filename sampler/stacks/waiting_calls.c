#include "sampler/stacks/waiting_calls.h"

#include <fnmatch.h>

#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/symbols/mapping.h"
#include "lib/symbols/symbols.h"
#include "lib/unwind/calls.h"
#include "lib/unwind/process.h"
#include "sampler/threads/task.h"

#define PLT_SUFFIX "@plt"

struct place {
	struct mapped_file *map; /* NULL unless it is in an object */
	uint32_t object;
	uint64_t offset;
};

struct opened {
	struct symbols *symbols; /* NULL if the file is out of reach */
};

static struct place place_of(struct run *run, const struct task *task, uint64_t address)
{
	struct place place = { 0 };
	struct mapped_file *map = maps_find(run->maps, task->record.pid, address, &place.offset);

	place.object = catalog_mapped_file(run->catalog, map);
	place.map = place.object ? map : NULL;
	return place;
}

/* NULL if it has none. The namer's tables are another thread's, and its answers come late. */
static const char *name_at(struct run *run, struct place place)
{
	const struct mapped_file *map = place.map;
	struct symbol symbol;
	struct error unnamed;

	if (!map)
		return NULL;

	struct opened **slot = (struct opened **)index_slot(&run->waiting_calls.symbols,
							    &place.object, sizeof(place.object));

	if (!*slot) {
		*slot = NEW(struct opened);
		symbols_open_mapping(&(struct mapping){ map->path, map->build_id, map->inode,
							map->pid, map->start },
				     &(*slot)->symbols, &unnamed);
	}
	return (*slot)->symbols && symbols_find((*slot)->symbols, place.offset, &symbol) &&
			       !symbols_is_nameless(symbol.name)
		       ? symbol.name
		       : NULL;
}

/* What the program called may have jumped on to a function of another name, or of none. */
static char *import_called(struct run *run, const struct task *task, uint64_t return_address)
{
	uint8_t bytes[CALL_SIZE];
	struct section code = { .address = return_address - CALL_SIZE, .bytes = bytes };
	uint64_t target;

	code.size = process_read(task->record.tid, code.address, bytes, sizeof(bytes));

	const char *name =
		call_target(code, &target) ? name_at(run, place_of(run, task, target)) : NULL;
	const char *suffix = name ? strstr(name, PLT_SUFFIX) : NULL;

	return suffix ? mem_format("%.*s", (int)(suffix - name), name) : NULL;
}

/* As the shim would class the function. A futex serves many ends, which only the name tells. */
static enum wait_kind kind_of(const char *symbol, enum wait_kind seen)
{
	static const struct {
		const char *glob;
		enum wait_kind kind;
	} futexes[] = {
		{ "@(pthread_mutex|pthread_rwlock|mtx)_*", WAIT_LOCK },
		{ "@(pthread_cond|cnd|sem)_*", WAIT_CONDITION },
		{ "@(pthread|thrd)_*join*", WAIT_JOIN },
		{ "pthread_barrier_wait", WAIT_BARRIER },
		{ "syscall", WAIT_FUTEX },
	};

	if (seen != WAIT_FUTEX)
		return seen <= WAIT_SLEEP ? seen : WAIT_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(futexes); i++)
		if (!fnmatch(futexes[i].glob, symbol, FNM_EXTMATCH))
			return futexes[i].kind;
	return WAIT_NONE;
}

static uint32_t define(struct run *run, const struct task *task, struct place caller,
		       struct place callee, uint64_t return_address, enum wait_kind seen)
{
	CLEANUP(freep) char *import = import_called(run, task, return_address);
	/* Through a pointer, libc calls back: main, a thread's function, a signal's handler. */
	bool is_callback =
		callee.object == task->executable ||
		!fnmatch("libc[.-]*", catalog_object_name(run->catalog, caller.object), 0);
	const char *symbol = import ?: is_callback ? NULL : name_at(run, callee);

	if (!symbol)
		return 0;
	return catalog_inferred_site(
		run->catalog, &(struct record_site){ .caller = caller.object,
						     .callee = callee.object,
						     .return_offset = (int64_t)caller.offset + 1,
						     .wait_kind = kind_of(symbol, seen),
						     .symbol = symbol });
}

uint32_t waiting_call_find(struct run *run, const struct task *task,
			   const struct perf_sample *stack, const struct peek *peek)
{
	struct place callee = place_of(run, task, stack->chain[0]), caller = callee;
	size_t frame = 0;

	while (caller.object == callee.object && ++frame < stack->frames) {
		callee = caller;
		caller = place_of(run, task, stack->chain[frame] - 1);
	}
	if (!callee.object || !caller.object || caller.object == callee.object)
		return 0;

	const uint64_t key[] = { caller.object, caller.offset, callee.object, callee.offset,
				 peek->found.kind };
	uint32_t **site = (uint32_t **)index_slot(&run->waiting_calls.sites, key, sizeof(key));

	if (!*site) {
		*site = NEW(uint32_t);
		**site = define(run, task, caller, callee, stack->chain[frame], peek->found.kind);
	}
	return **site;
}

static void close_opened(void *opened)
{
	symbols_close(((struct opened *)opened)->symbols);
	free(opened);
}

void waiting_calls_free(struct waiting_calls *calls)
{
	index_free(&calls->symbols, close_opened);
	index_free(&calls->sites, free);
}
