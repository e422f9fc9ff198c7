/*
 * Calls through GLOB_DAT words: `call *word(%rip)`, the same with jmp, as in .plt.got, and
 * `mov word(%rip), %reg` where the register is only called. Each gets a new displacement, to a word
 * that holds the slot's stub.
 */
#include "interpose/patch/redirect.h"

#define PLT_ENTRY 16UL

typedef uint32_t unaligned_word __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_quad __attribute__((aligned(1), may_alias));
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

static void consider(struct redirection *r, uint8_t *at)
{
	uintptr_t next = (uintptr_t)at + 4;
	struct slot *slot = redirect_slot_for(r, next + (int32_t)(*(unaligned_word *)at));

	if (!slot || !is_only_called(r, slot, at))
		return;
	bool far = !redirect_reaches(r->module, (uintptr_t)r->slots);

	if (!redirect_prepare(r, at, far ? r->count * sizeof(uintptr_t) : 0))
		return;
	uintptr_t *word = &slot->dispatch;

	if (far) {
		word = (uintptr_t *)r->module->near_page + (slot - r->slots);
		*word = slot_entry_stub(slot);
	}
	*(volatile unaligned_word *)at = (uint32_t)((uintptr_t)word - next);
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

			if ((uintptr_t)at + 4 + (int32_t)(*(unaligned_word *)at) - lowest <= span &&
			    (at[-1] & 0xc7) == 5 &&
			    ((uintptr_t)at > r->start + 2 || at[-2] == 0xff))
				consider(r, at);
		}
	}
}

void arch_finish_search(struct redirection *r)
{
	uintptr_t *words = (uintptr_t *)r->module->near_page;

	for (size_t i = 0; i < r->count; i++)
		r->slots[i].home = words ? &words[i] : NULL;
}

/* By `jmp rel32`, or by APX's `jmpabs`. */
static bool jumps_straight_to(const uint8_t *at, uintptr_t target)
{
	if (at[0] == 0xe9)
		return (uintptr_t)at + 5 + (int32_t)(*(const unaligned_word *)(at + 1)) == target;
	return at[0] == 0xd5 && at[1] == 0 && at[2] == 0xa1 &&
	       *(const unaligned_quad *)(at + 3) == target;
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
	*(volatile unaligned_quad *)at = jump_and_padding | (uint64_t)(uint32_t)(word - at - 6)
								    << 16;
	patch_reseal(module, at, at + sizeof(jump_and_padding));
}
