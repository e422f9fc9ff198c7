/*
 * Calls through GLOB_DAT words: `call *word(%rip)`, the same with jmp, as in .plt.got, and
 * `mov word(%rip), %reg` where the register is only called. Each gets a new displacement, to a word
 * that holds the slot's stub.
 */
#include "interpose/patch/redirect.h"

#include "exact.h"
#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"
#include "interpose/base/real.h"

#define PLT_ENTRY 16UL
#define MIRROR_STEP (1L << 24)
#define MIRROR_STEPS 127
#define STACK_ROOM (1UL << 30) /* for the first thread's to grow into */

typedef uint32_t unaligned_half __attribute__((aligned(1), may_alias));
typedef char bytes16 __attribute__((vector_size(16), aligned(1), may_alias));

/* `at` is the displacement. */
static bool is_only_called(const struct redirection *r, const struct slot *slot, const uint8_t *at)
{
	uint8_t rex = at[-3], opcode = at[-2], modrm = at[-1];

	if (opcode == 0xff)
		return modrm == 0x15 || modrm == 0x25;
	if (opcode != 0x8b || (rex & 0xfb) != 0x48)
		return false;
	return redirect_is_only_called(r, slot, at + 4, (modrm >> 3 & 7) + (rex & 4 ? 8 : 0));
}

/* From each of the object's GOT words to its mirror image. */
static intptr_t mirror_distance(const struct redirection *r)
{
	return (intptr_t)(r->module->near_page - ((uintptr_t)r->slots[0].home & -page_size));
}

static bool map_mirror_at(struct redirection *r, intptr_t distance)
{
	uintptr_t start = (uintptr_t)r->slots[0].home & -page_size;
	uintptr_t size = ((uintptr_t)r->slots[r->count - 1].home & -page_size) + page_size - start;
	uintptr_t address = start + distance, here = (uintptr_t)__builtin_frame_address(0);
	const uintptr_t *stack = real_from(ARCH_LOADER, "__libc_stack_end");

	if ((intptr_t)address < MIRROR_STEP || !redirect_reaches(r->module, address) ||
	    !redirect_reaches(r->module, address + size) ||
	    (stack ? *stack : here) - address < STACK_ROOM ||
	    SYSCALL(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1) < 0)
		return false;
	r->module->near_page = address;
	r->module->near_size = size;
	r->module->is_mirrored = true;
	return true;
}

/* Below the object if possible; else as far above it as can be, since its heap may grow there. */
static bool map_mirror(struct redirection *r)
{
	for (int steps = 1; steps <= MIRROR_STEPS; steps++)
		if (map_mirror_at(r, -steps * MIRROR_STEP))
			return true;
	for (int steps = MIRROR_STEPS; steps > 0; steps--)
		if (map_mirror_at(r, steps * MIRROR_STEP))
			return true;
	return false;
}

/* A thread that fetches an instruction as several of its bytes change may get some of each. */
static bool may_be_running(void)
{
	static const char *is_alone;

	if (!redirect_deadline)
		return false;
	is_alone = is_alone ?: real_from("libc.so.6", "__libc_single_threaded");
	return !is_alone || !*is_alone;
}

/* With the new word a multiple of 16 MiB from the old, only one byte of the instruction changes. */
static void change_one_byte(struct redirection *r, const struct slot *slot, uint8_t *at)
{
	if (!r->failed && !r->module->is_mirrored && (r->module->near_page || !map_mirror(r))) {
		store_trouble(TROUBLE_SEALED, r->module->name);
		r->failed = true;
	}
	if (!redirect_prepare(r, 0))
		return;
	*(uintptr_t *)((uintptr_t)slot->home + mirror_distance(r)) = slot_entry_stub(slot);
	__atomic_store_n(&at[3], at[3] + mirror_distance(r) / MIRROR_STEP, __ATOMIC_RELEASE);
}

static void consider(struct redirection *r, uint8_t *at)
{
	uintptr_t next = (uintptr_t)at + 4;
	struct slot *slot = redirect_slot_for(r, next + (int32_t)(*(unaligned_half *)at));

	r->place = (uintptr_t)at;
	if (!slot || !is_only_called(r, slot, at))
		return;
	if (UNLIKELY(r->module->is_mirrored || may_be_running())) {
		change_one_byte(r, slot, at);
		return;
	}
	bool far = !redirect_reaches(r->module, (uintptr_t)r->slots);

	if (!redirect_prepare(r, far ? r->count * sizeof(uintptr_t) : 0))
		return;
	uintptr_t *word = &slot->dispatch;

	if (far) {
		word = (uintptr_t *)r->module->near_page + (slot - r->slots);
		*word = slot_entry_stub(slot);
	}
	*(volatile unaligned_half *)at = (uint32_t)((uintptr_t)word - next);
}

/* Looks at displacements from `from` to `to`, sixteen at a time. A scan may use vectors. */
__attribute__((target("sse2"))) void arch_search(struct redirection *r, uintptr_t from,
						 uintptr_t to)
{
	uintptr_t lowest = (uintptr_t)r->slots[0].home;
	uintptr_t span = (uintptr_t)r->slots[r->count - 1].home - lowest;

	from = from > r->start + 2 ? from : r->start + 2;
	to = to < r->end - 3 ? to : r->end - 3;
	for (uintptr_t block = from; block < to; block += 16) {
		unsigned found = (1U << (to - block < 16 ? to - block : 16)) - 1;

		if (block + 16 <= r->end) {
			bytes16 opcode = *(const bytes16 *)(block - 2);
			bytes16 modrm = *(const bytes16 *)(block - 1);

			found &= __builtin_ia32_pmovmskb128(
				(bytes16)(((opcode == (char)0xff) | (opcode == (char)0x8b)) &
					  ((modrm & (char)0xc7) == 5)));
		}
		for (; found; found &= found - 1) {
			uint8_t *at = (uint8_t *)block + __builtin_ctz(found);

			if ((uintptr_t)at + 4 + (int32_t)(*(unaligned_half *)at) - lowest <= span &&
			    (at[-1] & 0xc7) == 5 &&
			    ((uintptr_t)at > r->start + 2 || at[-2] == 0xff))
				consider(r, at);
		}
	}
}

void arch_finish_search(struct redirection *r)
{
	uintptr_t *words = (uintptr_t *)r->module->near_page;

	intptr_t distance = mirror_distance(r);

	for (size_t i = 0; i < r->count; i++) {
		uintptr_t **home = &r->slots[i].home;

		if (r->module->is_mirrored)
			*home = (uintptr_t *)((uintptr_t)*home + distance);
		else
			*home = words ? &words[i] : NULL;
	}
}

/* By `jmp rel32`, or by APX's `jmpabs`. */
static bool jumps_straight_to(const uint8_t *at, uintptr_t target)
{
	if (at[0] == 0xe9)
		return (uintptr_t)at + 5 + (int32_t)(*(const unaligned_half *)(at + 1)) == target;
	return at[0] == 0xd5 && at[1] == 0 && at[2] == 0xa1 &&
	       *(const unaligned_word *)(at + 3) == target;
}

/*
 * `ld -z mark-plt` gives the place of an entry's jump as the addend. Under glibc.cpu.plt_rewrite
 * the loader puts a direct jump there or, without IBT, at the entry's start.
 */
void arch_restore_plt(const struct module *module, const ElfW(Rela) * relocation, uintptr_t target)
{
	const uint64_t jump_and_padding = 0xcccc0000000025ff;
	uintptr_t at = module->dynamic.bias + relocation->r_addend;
	uintptr_t word = module->dynamic.bias + relocation->r_offset;

	if (!relocation->r_addend || !module_has_code_at(module, at))
		return;
	if (jumps_straight_to((const uint8_t *)(at & -PLT_ENTRY), target))
		at &= -PLT_ENTRY;
	if (!jumps_straight_to((const uint8_t *)at, target) ||
	    !patch_unseal(module, at, at + sizeof(jump_and_padding)))
		return;
	*(volatile unaligned_word *)at = jump_and_padding | (uint64_t)(uint32_t)(word - at - 6)
								    << 16;
	patch_reseal(module, at, at + sizeof(jump_and_padding));
}
