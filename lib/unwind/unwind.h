/* Turns a sample's registers and stack copy into a call chain, with the files on this machine. */
#pragma once

#include "lib/formats/perfdata/event.h"

struct activation;
struct guide;
struct mapped_file;
struct unwinder;

#define UNWIND_FRAMES_MAX 1024

/* The only CPU whose samples can be unwound, as uname calls it, and the registers needed. */
#if defined(__x86_64__)
#define UNWIND_ARCH "x86_64"
#define UNWIND_REGISTERS 0xff01ffULL /* all but the flags and the segments */
#define UNWIND_FP 6
#define UNWIND_SP 7
#define UNWIND_PC 8
#elif defined(__aarch64__)
#define UNWIND_ARCH "aarch64"
#define UNWIND_REGISTERS 0x1ffffffffULL /* x0 to x30, sp and pc */
#define UNWIND_FP 29
#define UNWIND_SP 31
#define UNWIND_PC 32
#endif

/*
 * Frames in a file with `hidden` in its base name are stepped through and left out, but for the one
 * that a sample with a period is in; that may read the sampled process's memory. Give NULL for
 * samples that were not just taken.
 */
struct unwinder *unwinder_new(const char *hidden);

/* Accepts NULL. */
void unwinder_free(struct unwinder *unwinder);

/* Before the first item. It must last until the last chain has been made. */
void unwinder_set_guide(struct unwinder *unwinder, struct guide *guide);

/* Give it every item, in time order. */
void unwinder_follow(struct unwinder *unwinder, const struct perf_item *item);

/* As maps_find, by the items so far. The file's `user` is a walked_file. */
struct mapped_file *unwinder_find_file(struct unwinder *unwinder, uint32_t pid, uint64_t address,
				       uint64_t *offset);

/* False once its last thread has ended, and from an exec until its first map. */
bool unwinder_knows_process(const struct unwinder *unwinder, uint32_t pid);

/*
 * Says that the samples to come, until the next call, have been taken already, and not long ago.
 * Only then are stacks that outgrow their copy stitched, from the memory of the process.
 */
void unwinder_begin_round(struct unwinder *unwinder);

/* Tells of an entry in the hidden file's table of return addresses, which need not be read then. */
void unwinder_note_word(struct unwinder *unwinder, uint32_t pid, uint64_t address, uint64_t value);

/*
 * Replaces a sample's copy of the stack with its callers in user code, as far as they can be found,
 * and sets its reach. `registers` is its event's sample_regs_user, with UNWIND_PC and UNWIND_SP at
 * the least. The chain lasts until the next call.
 */
void unwinder_add_chain(struct unwinder *unwinder, struct perf_item *item, uint64_t registers);

/*
 * The chain of a thread that is blocked, from its stack as it is now. It has no frames if that
 * cannot be read. The caller must make sure that the thread did not run meanwhile.
 */
struct perf_sample unwinder_read_blocked(struct unwinder *unwinder, uint32_t pid, uint32_t tid,
					 uint64_t sp, uint64_t pc);

/* Those of the latest chain, the innermost first. They last as long as it and its sample's stack.
 */
const struct activation *unwinder_activations(const struct unwinder *unwinder, size_t *count);
