/* The running kernel's symbols, as /proc/kallsyms lists them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define KALLSYMS_PATH "/proc/kallsyms"

/* What perf calls the kernel's map; the name of the symbol at which that starts follows. */
#define KALLSYMS_MAP "[kernel.kallsyms]"
#define KALLSYMS_START "_stext"

struct kernel_symbol {
	uint64_t address; /* 0 where the kernel hides it from this user */
	const char *name;
	bool is_code, in_module;
};

/* Visits each symbol until `visit` returns false. A name lasts for that call. Accepts NULL. */
void kallsyms_each(FILE *in, bool (*visit)(const struct kernel_symbol *symbol, void *context),
		   void *context);

/* The same for the running kernel. */
void kallsyms_each_running(bool (*visit)(const struct kernel_symbol *symbol, void *context),
			   void *context);

/* The address of KALLSYMS_START, or 0 if this user may not know the kernel's addresses. */
uint64_t kallsyms_start(void);

/* The running kernel's, or "". `hex` has room for PERF_BUILD_ID_MAX bytes in hex, and a NUL. */
void kallsyms_build_id(char *hex);
