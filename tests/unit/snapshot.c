#include "tests/unit/snapshot.h"

#include <elfutils/libdwfl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/util.h"
#include "lib/unwind/frame.h"
#include "lib/unwind/process.h"
#include "tests/unit/support.h"

static const struct snapshot *asked;

void snapshot_take(struct snapshot *snapshot, const ucontext_t *context)
{
#if defined(__x86_64__)
	static const int places[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI,
				      REG_RDI, REG_RBP, REG_RSP, REG_RIP };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		snapshot->registers[i] = context->uc_mcontext.gregs[places[i]];
	for (size_t i = 0; i < 8; i++)
		snapshot->registers[16 + i] = context->uc_mcontext.gregs[REG_R8 + i];
#else
	memcpy(snapshot->registers, context->uc_mcontext.regs, sizeof(context->uc_mcontext.regs));
	snapshot->registers[UNWIND_SP] = context->uc_mcontext.sp;
	snapshot->registers[UNWIND_PC] = context->uc_mcontext.pc;
#endif
	snapshot->tid = gettid();
	snapshot->size = process_read(snapshot->tid, snapshot->registers[UNWIND_SP],
				      snapshot->stack, SNAPSHOT_BYTES);
}

struct unwinder *snapshot_unwinder(void)
{
	struct unwinder *unwinder = unwinder_new(NULL);
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX + 128];

	ck_assert_ptr_nonnull(maps);
	while (fgets(line, sizeof(line), maps)) {
		struct perf_item item = { .kind = PERF_KIND_MAP, .pid = getpid() };
		char *at = line;

		line[strcspn(line, "\n")] = '\0';
		item.map.start = strtoull(at, &at, 16);
		item.map.size = strtoull(at + 1, &at, 16) - item.map.start;
		item.map.executable = at[strlen(" rw")] == 'x';
		item.map.offset = strtoull(at + strlen(" rwxp"), &at, 16);
		item.map.path = strpbrk(at, "/[") ?: "//anon";
		unwinder_follow(unwinder, &item);
	}
	fclose(maps);
	return unwinder;
}

struct perf_sample snapshot_unwind(struct unwinder *unwinder, const struct snapshot *snapshot)
{
	uint64_t registers[ARRAY_SIZE(snapshot->registers)], *next = registers;
	struct perf_item item = { PERF_KIND_SAMPLE, getpid(), snapshot->tid,
				  .sample = { .ip = snapshot->registers[UNWIND_PC],
					      .registers = registers,
					      .stack = snapshot->stack,
					      .stack_size = snapshot->size } };

	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		if (UNWIND_REGISTERS >> i & 1)
			*next++ = snapshot->registers[i];
	unwinder_add_chain(unwinder, &item, UNWIND_REGISTERS);
	return item.sample;
}

static pid_t next_thread(Dwfl *dwfl, void *argument, void **thread)
{
	(void)dwfl, (void)argument;
	return *thread ? 0 : (*thread = thread, getpid());
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *value, void *argument)
{
	uint64_t within = address - asked->registers[UNWIND_SP];

	(void)dwfl, (void)argument;
	if (within > asked->size - sizeof(*value))
		return false;
	memcpy(value, asked->stack + within, sizeof(*value));
	*value = without_signature(*value);
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *argument)
{
	static const uint8_t from_x86[] = { 0,  3,  2,  1,  4,  5,  6,  7, 16,
					    17, 18, 19, 20, 21, 22, 23, 8 };
	Dwarf_Word values[REGISTER_COUNT];

	(void)argument;
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		values[i] = without_signature(
			asked->registers[HAS_LINK_REGISTER ? i : from_x86[i % sizeof(from_x86)]]);
	dwfl_thread_state_register_pc(thread, asked->registers[UNWIND_PC]);
	return dwfl_thread_state_registers(thread, 0, REGISTER_COUNT, values);
}

static Dwfl *own_session(void)
{
	static const Dwfl_Callbacks files = { .find_elf = dwfl_linux_proc_find_elf,
					      .find_debuginfo = dwfl_build_id_find_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = next_thread,
						       .memory_read = read_memory,
						       .set_initial_registers = set_registers };
	static Dwfl *dwfl;

	if (dwfl)
		return dwfl;
	dwfl = dwfl_begin(&files);
	ck_assert_int_eq(dwfl_linux_proc_report(dwfl, getpid()), 0);
	dwfl_report_end(dwfl, NULL, NULL);
	ck_assert(dwfl_attach_state(dwfl, NULL, getpid(), &threads, NULL));
	return dwfl;
}

struct listing {
	uint64_t *chain;
	size_t frames;
};

static int list_frame(Dwfl_Frame *frame, void *argument)
{
	struct listing *listing = argument;

	if (listing->frames == UNWIND_FRAMES_MAX ||
	    !dwfl_frame_pc(frame, &listing->chain[listing->frames], NULL))
		return DWARF_CB_ABORT;
	listing->frames++;
	return DWARF_CB_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): written through the listing
size_t snapshot_ask_libdw(const struct snapshot *snapshot, uint64_t *chain)
{
	struct listing listing = { chain, 0 };

	asked = snapshot;
	dwfl_getthread_frames(own_session(), getpid(), list_frame, &listing);
	return listing.frames;
}

size_t snapshot_frames_in(const struct perf_sample *sample, const char *function)
{
	size_t count = 0, length = strlen(function);
	Dwfl_Module *program = dwfl_addrmodule(own_session(), (uintptr_t)test_suite);

	for (size_t i = 0; i < sample->frames; i++) {
		uint64_t address = sample->chain[i] - (i > 0);
		const char *name = dwfl_addrmodule(own_session(), address) == program
					   ? dwfl_module_addrname(program, address)
					   : NULL;

		/* The compiler names its copies of a function with a dot and more. */
		count += name && !strncmp(name, function, length) && strchr(".", name[length]);
	}
	return count;
}
