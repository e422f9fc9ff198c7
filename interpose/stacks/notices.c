#include "interpose/stacks/notices.h"

#include "interpose/arena/thread.h"
#include "interpose/base/freestanding.h"
#include "interpose/timing/special.h"

/* A new program tells of its objects before its first thread has a block, and so `process_id`. */
static int32_t own_pid CHANGING;

static void post(struct arena_notice notice)
{
	struct arena_captures *captures = &arena->captures;

	if (clock_forbidden)
		return;
	uint64_t number = __atomic_add_fetch(&captures->last_notice, 1, __ATOMIC_RELAXED);
	struct arena_notice *place = &arena->notices[number % NOTICES];

	notice.time = arch_clock();
	notice.pid = own_pid ? own_pid : process_id;
	*place = notice;
	__atomic_store_n(&place->number, number, __ATOMIC_RELEASE);
}

void notice_stub(const uintptr_t *word)
{
	if (arena->captures.period)
		post((struct arena_notice){
			.kind = NOTICE_STUB, .address = (uintptr_t)word, .value = *word });
}

void notice_exec(void)
{
	if (!arena->captures.timer_ns)
		return;
	own_pid = (int32_t)SYSCALL(SYS_getpid);
	post((struct arena_notice){ .kind = NOTICE_EXEC });
}

void notice_first_thread(int32_t parent)
{
	if (arena->captures.timer_ns && !own_pid)
		post((struct arena_notice){ .kind = NOTICE_FORK, .value = parent });
	own_pid = 0;
}

static void post_segments(const ElfW(Phdr) * segments, size_t count, uintptr_t bias,
			  uint32_t object)
{
	for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			post((struct arena_notice){ .kind = NOTICE_MAP,
						    .object = object,
						    .address = bias + segment->p_vaddr,
						    .size = segment->p_memsz,
						    .value = segment->p_offset });
}

void notice_module(const struct module *module)
{
	if (arena->captures.timer_ns && module->object)
		post_segments(module->segments, module->segment_count, module->dynamic.bias,
			      module->object);
}

void notice_vdso(uintptr_t address)
{
	const ElfW(Ehdr) *header = (const void *)address;

	if (arena->captures.timer_ns && header)
		post_segments((const void *)(address + header->e_phoff), header->e_phnum, address,
			      0);
}
