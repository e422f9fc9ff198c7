#include "lib/unwind/unwind.h"

#include <elfutils/libdwfl.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "lib/base/cursor.h"
#include "lib/base/table.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/maps.h"
#include "lib/symbols/image.h"

#define PROCESSES_KEPT 64

/* Frames that are left out use no room in the chain, so they need a bound of their own. */
#define STEPS_MAX 1024

/* What lies this far above the stack pointer is taken for stack, which has changed since. */
#define STACK_REACH (1U << 16)

/* For each DWARF register, perf's number for it. */
#if defined(__x86_64__)
static const uint8_t perf_numbers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 };
#define STACK_POINTER 7
#elif defined(__aarch64__)
static const uint8_t perf_numbers[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
					11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					22, 23, 24, 25, 26, 27, 28, 29, 30, 31 };
#define LINK_REGISTER 30
#define STACK_POINTER 31
#endif

/* A mapped_file's `user`. */
struct code_file {
	Elf *elf; /* NULL if it cannot be read */
	void *copy;
	bool hidden;
};

/* A word that was read from the process itself. */
struct word {
	uint64_t address, value;
	UT_hash_handle hh;
};

struct process {
	uint32_t pid;
	uint64_t last_used;
	Dwfl *dwfl; /* NULL in a free slot */
	struct word *words;
};

/* The chain that is being found. */
struct walk {
	struct process *process;
	const struct perf_sample *sample;
	uint64_t registers;
	uint64_t *chain;
	size_t frames, capacity, steps;
	bool in_hidden, stale, ran_out, rooted;
};

struct unwinder {
	char *hidden;
	struct maps *maps;
	Elf *self; /* tells libdw the architecture */
	struct process processes[PROCESSES_KEPT];
	uint64_t uses;
	struct walk walk;
	uint64_t chain[UNWIND_FRAMES_MAX];
};

struct unwinder *unwinder_new(const char *hidden)
{
	struct unwinder *u = NEW(struct unwinder);
	struct stat status;

	u->hidden = hidden ? mem_string(hidden) : NULL;
	u->maps = maps_new();
	u->self = image_open("/proc/self/exe", &status);
	return u;
}

static void forget_process(struct process *process)
{
	dwfl_end(process->dwfl);
	TABLE_FREE(process->words, free);
	*process = (struct process){ 0 };
}

static void free_code_file(void *user)
{
	struct code_file *code = user;

	elf_end(code->elf);
	free(code->copy);
	free(code);
}

void unwinder_free(struct unwinder *u)
{
	if (!u)
		return;
	for (size_t i = 0; i < PROCESSES_KEPT; i++)
		forget_process(&u->processes[i]);
	maps_free(u->maps, free_code_file);
	elf_end(u->self);
	free(u->hidden);
	free(u);
}

/* The kernel gives every process of our word size the same one. */
static void open_vdso(struct code_file *code)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return;

	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;

	code->copy = memcpy(mem_zeroed(size, 1), header, size);
	code->elf = elf_memory(code->copy, size);
}

static struct code_file *open_code_file(const struct unwinder *u, const struct mapped_file *file)
{
	struct code_file *code = NEW(struct code_file);
	char build_id[BUILD_ID_TEXT_SIZE];
	struct stat status;

	code->hidden = u->hidden && !strcmp(basename(file->path), u->hidden);
	if (!strcmp(file->path, "[vdso]"))
		open_vdso(code);
	else if (file->path[0] == '/')
		code->elf = image_open(file->path, &status);
	image_build_id(code->elf, build_id);
	if (*file->build_id && strcmp(file->build_id, build_id) != 0)
		elf_end(TAKE(code->elf));
	return code;
}

static struct process *find_process(struct unwinder *u, uint32_t pid)
{
	for (size_t i = 0; i < PROCESSES_KEPT; i++)
		if (u->processes[i].dwfl && u->processes[i].pid == pid)
			return &u->processes[i];
	return NULL;
}

void unwinder_follow(struct unwinder *u, const struct perf_item *item)
{
	struct mapped_file *file = maps_update(u->maps, item);
	bool starts = (item->kind == PERF_KIND_COMM && item->comm.exec) ||
		      (item->kind == PERF_KIND_FORK && item->pid == item->tid);
	struct process *process = starts ? find_process(u, item->pid) : NULL;

	if (file && !file->user)
		file->user = open_code_file(u, file);
	if (process)
		forget_process(process);
}

/* libdw ends the handle that it is given, so it gets a reference of its own. */
static int find_elf(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	(void)module, (void)name, (void)base, (void)path;
	*elf = elf_begin(-1, ELF_C_READ_MMAP, ((struct code_file *)*user)->elf);
	return -1;
}

/* The standard search could go to the network. */
static int find_no_debuginfo(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			     const char *path, const char *link, GElf_Word checksum, char **found)
{
	(void)module, (void)user, (void)name, (void)base;
	(void)path, (void)link, (void)checksum, (void)found;
	return -1;
}

/* A return address may be signed, which libdw does not undo. Other addresses pass unchanged. */
static uint64_t without_signature(uint64_t address)
{
#ifdef __aarch64__
	register uint64_t link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link)); /* xpaclri */
	return link;
#else
	return address;
#endif
}

static uint64_t sample_register(const struct walk *walk, unsigned number)
{
	size_t place = __builtin_popcountll(walk->registers & ((1ULL << number) - 1));
	uint64_t value;

	memcpy(&value, (const uint8_t *)walk->sample->registers + place * sizeof(value),
	       sizeof(value));
	return without_signature(value);
}

static uint64_t return_address_on_entry(const struct walk *walk)
{
#ifdef LINK_REGISTER
	return sample_register(walk, LINK_REGISTER);
#else
	struct cursor stack = cursor_over(walk->sample->stack, walk->sample->stack_size);

	return cursor_u64(&stack);
#endif
}

static pid_t no_next_thread(Dwfl *dwfl, void *unwinder, void **thread)
{
	(void)dwfl, (void)unwinder, (void)thread;
	return 0;
}

static bool get_thread(Dwfl *dwfl, pid_t tid, void *unwinder, void **thread)
{
	(void)dwfl, (void)tid;
	*thread = unwinder;
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *unwinder)
{
	const struct walk *walk = &((struct unwinder *)unwinder)->walk;
	Dwarf_Word values[ARRAY_SIZE(perf_numbers)];

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = sample_register(walk, perf_numbers[i]);
	dwfl_thread_state_register_pc(thread, sample_register(walk, UNWIND_PC));
	return dwfl_thread_state_registers(thread, 0, ARRAY_SIZE(values), values);
}

/*
 * The shim keeps return addresses in a table, which no copy of the stack holds. An entry never
 * changes once it is in use, so it is read once, and is still known after the process has gone.
 */
static bool read_live(struct process *process, uint64_t address, Dwarf_Word *value)
{
	struct word *word;

	HASH_FIND(hh, process->words, &address, sizeof(address), word);
	if (!word) {
		// NOLINTNEXTLINE(performance-no-int-to-ptr)
		struct iovec there = { (void *)address, sizeof(*value) };
		struct iovec here = { value, sizeof(*value) };

		if (process_vm_readv((pid_t)process->pid, &here, 1, &there, 1, 0) != sizeof(*value))
			return false;
		word = NEW(struct word);
		word->address = address;
		word->value = *value;
		HASH_ADD(hh, process->words, address, sizeof(address), word);
	}
	*value = word->value;
	return true;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *value, void *unwinder)
{
	struct walk *walk = &((struct unwinder *)unwinder)->walk;
	struct cursor stack = cursor_over(walk->sample->stack, walk->sample->stack_size);
	uint64_t depth = address - sample_register(walk, STACK_POINTER);

	(void)dwfl;
	if (depth >= STACK_REACH)
		return walk->in_hidden && read_live(walk->process, address, value);
	cursor_take(&stack, depth);
	*value = without_signature(cursor_u64(&stack));
	walk->ran_out |= stack.overrun;
	return !stack.overrun;
}

static struct process *get_process(struct unwinder *u, uint32_t pid)
{
	static const Dwfl_Callbacks files = { .find_elf = find_elf,
					      .find_debuginfo = find_no_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = no_next_thread,
						       .get_thread = get_thread,
						       .memory_read = read_memory,
						       .set_initial_registers = set_registers };
	struct process *process = find_process(u, pid);

	if (!process) {
		process = u->processes;
		for (size_t i = 1; i < PROCESSES_KEPT; i++)
			if (u->processes[i].last_used < process->last_used)
				process = &u->processes[i];
		forget_process(process);
		process->pid = pid;
		process->dwfl = dwfl_begin(&files);
		if (process->dwfl)
			dwfl_attach_state(process->dwfl, u->self, (pid_t)pid, &threads, u);
	}
	process->last_used = ++u->uses;
	return process;
}

/* Where the whole file lies, as libdw reckons it, given that `offset` is mapped at `address`. */
static bool find_extent(Elf *elf, uint64_t address, uint64_t offset, struct range *extent)
{
	uint64_t bias = 0;
	bool found = false;
	GElf_Phdr segment;

	*extent = (struct range){ 0 };
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (!extent->end)
			extent->start = segment.p_vaddr & -segment.p_align;
		extent->end = segment.p_vaddr + segment.p_memsz;
		if (offset - segment.p_offset < segment.p_filesz) {
			bias = address - (segment.p_vaddr + offset - segment.p_offset);
			found = true;
		}
	}
	extent->start += bias;
	extent->end += bias;
	return found;
}

/* Tells libdw of a file when a chain first reaches it. False if it knows of another one there. */
static bool place_file(Dwfl *dwfl, struct code_file *code, uint64_t address, uint64_t offset)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, address);
	struct range extent;
	Dwarf_Addr start, end;
	void **user;

	if (module)
		dwfl_module_info(module, &user, &start, &end, NULL, NULL, NULL, NULL);
	if (module && (address < start || address >= end))
		module = NULL;
	if (!code->elf || !find_extent(code->elf, address, offset, &extent))
		return !module;
	if (module)
		return *user == code && start == extent.start;
	dwfl_report_begin_add(dwfl);
	module = dwfl_report_module(dwfl, "", extent.start, extent.end);
	dwfl_report_end(dwfl, NULL, NULL);
	if (module && dwfl_module_info(module, &user, NULL, NULL, NULL, NULL, NULL, NULL))
		*user = code;
	return true;
}

static bool is_generated(const struct mapped_file *file)
{
	return file && file->anonymous;
}

/*
 * A JIT's dispatch stub has no frame, so frame pointers pass over the method that called it. That
 * method's address is where the call left it.
 */
static void add_stub_caller(struct unwinder *u, uint32_t pid)
{
	struct walk *walk = &u->walk;
	uint64_t caller = return_address_on_entry(walk), offset;

	if (!walk->frames || walk->frames == walk->capacity ||
	    (walk->frames > 1 && walk->chain[1] == caller) ||
	    !is_generated(maps_find(u->maps, pid, walk->chain[0], &offset)) ||
	    !is_generated(maps_find(u->maps, pid, caller, &offset)))
		return;
	memmove(walk->chain + 2, walk->chain + 1, (walk->frames++ - 1) * sizeof(*walk->chain));
	walk->chain[1] = caller;
}

static int take_frame(Dwfl_Frame *frame, void *unwinder)
{
	struct unwinder *u = unwinder;
	struct walk *walk = &u->walk;
	Dwarf_Addr pc;
	uint64_t offset;

	if (!dwfl_frame_pc(frame, &pc, NULL) || walk->steps == STEPS_MAX)
		return DWARF_CB_ABORT;

	uint64_t inside = pc - (walk->steps++ > 0); /* a return address may lie past its function */
	const struct mapped_file *file = maps_find(u->maps, walk->process->pid, inside, &offset);

	if (!file)
		return DWARF_CB_ABORT;

	struct code_file *code = file->user;

	walk->stale = !place_file(walk->process->dwfl, code, inside, offset);
	walk->in_hidden = code->hidden;
	if (!code->hidden)
		walk->chain[walk->frames++] = pc;
	return walk->stale || walk->frames == walk->capacity ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* Stores the user frames after the first `used` of the chain. Returns how many. */
static size_t unwind(struct unwinder *u, const struct perf_item *item, uint64_t registers,
		     size_t used)
{
	/* A second try starts afresh, after a library has taken the place of an unloaded one. */
	for (int try = 0; try < 2; try++) {
		struct process *process = get_process(u, item->pid);

		u->walk = (struct walk){ process, &item->sample, registers, u->chain + used,
					 .capacity = UNWIND_FRAMES_MAX - used };
		if (process->dwfl)
			u->walk.rooted = !dwfl_getthread_frames(process->dwfl, (pid_t)item->tid,
								take_frame, u);
		if (!u->walk.stale)
			break;
		forget_process(process);
	}
	add_stub_caller(u, item->pid);
	return u->walk.frames;
}

void unwinder_add_chain(struct unwinder *u, struct perf_item *item, uint64_t registers)
{
	struct perf_sample *sample = &item->sample;
	size_t frames = MIN(sample->kernel_frames, UNWIND_FRAMES_MAX / 2);

	if (frames)
		memcpy(u->chain, sample->chain, frames * sizeof(*u->chain));
	sample->kernel_frames = frames;
	u->walk = (struct walk){ 0 };
	if (sample->registers && (registers & UNWIND_REGISTERS) == UNWIND_REGISTERS)
		frames += unwind(u, item, registers, frames);
	if (!frames && !u->walk.steps)
		u->chain[frames++] = sample->ip;
	sample->chain = u->chain;
	sample->frames = frames;
	sample->reach = u->walk.rooted && !u->walk.ran_out ? STACK_ROOTED : STACK_CUT;
	sample->registers = sample->stack = NULL;
	sample->stack_size = 0;
}
