/* The recorder may put parts of the arena on huge pages, which only an aligned mapping can use. */
#pragma once

#define ARENA_HUGE_PAGE (2UL << 20) /* where pages are 4 KiB */
