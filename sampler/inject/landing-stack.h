/* For the assembly: the stack that a visit runs on. */
#pragma once

#include <linux/mman.h>
#include <sys/syscall.h>

#define LANDING_STACK_SIZE 0x40000
#define LANDING_STACK_PROTECTION (PROT_READ | PROT_WRITE)
#define LANDING_STACK_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS)
