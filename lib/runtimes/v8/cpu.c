#include "lib/runtimes/v8/cpu.h"

#include "lib/base/util.h"

#define PROLOGUE_MAX 128
#define EPILOGUE_MAX 48

#if defined(__x86_64__)
static const uint8_t enter[] = { 0x55, 0x48, 0x89, 0xe5 }; /* push rbp; mov rbp, rsp */
static const uint8_t leave[] = { 0x48, 0x8b, 0xe5, 0x5d }; /* mov rsp, rbp; pop rbp */
static const uint8_t ret[] = { 0xc3 };

/* `ret N` ends an epilogue only at once. Else a way to drop extra arguments follows it. */
#define RET_AND_DROP 0xc2

/* To a displacement; to a register; or through one and a displacement of 1 byte or 4. */
static bool ends_in_call(uint64_t bytes)
{
	return (bytes >> 24 & 0xff) == 0xe8 || (bytes >> 48 & 0xf8ff) == 0xd0ff ||
	       (bytes >> 40 & 0xf8ff) == 0x50ff || (bytes >> 16 & 0xf8ff) == 0x90ff;
}
#elif defined(__aarch64__)
static const uint32_t enter[] = { 0xa9bf7bfd, 0x910003fd }; /* stp fp, lr; mov fp, sp */
static const uint32_t leave[] = { 0x910003bf, 0xa8c17bfd }; /* mov sp, fp; ldp fp, lr */
static const uint32_t ret[] = { 0xd65f03c0 };

#define RET_AND_DROP (-1)

/* bl, or blr. */
static bool ends_in_call(uint64_t bytes)
{
	return bytes >> 58 == 0x25 || (bytes >> 32 & 0xfffffc1f) == 0xd63f0000;
}
#endif

uint32_t v8_prologue_size(struct target *target, uint64_t start)
{
	uint8_t code[PROLOGUE_MAX];

	target_read(target, start, code, sizeof(code));

	const uint8_t *found = memmem(code, sizeof(code), enter, sizeof(enter));

	return found ? found + sizeof(enter) - code : 0;
}

bool v8_has_left_frame(struct target *target, uint64_t address)
{
	uint8_t code[EPILOGUE_MAX];

	target_read(target, address - sizeof(code), code, sizeof(code));
	for (size_t since = 0; since + sizeof(leave) <= sizeof(code); since++) {
		const uint8_t *after = code + sizeof(code) - since;

		if (!memcmp(after - sizeof(leave), leave, sizeof(leave)))
			return !since || ((int){ *after } != RET_AND_DROP &&
					  !memmem(after, since, ret, sizeof(ret)));
	}
	return false;
}

bool v8_follows_call(struct target *target, uint64_t address)
{
	return ends_in_call(target_word(target, address - WORD_SIZE));
}
