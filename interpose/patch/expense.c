#include "interpose/patch/expense.h"

#include <sys/resource.h>

#include "interpose/base/freestanding.h"
#include "interpose/patch/tables.h"

static long faults_before;

static long own_faults(void)
{
	struct rusage usage = { 0 };

	SYSCALL(SYS_getrusage, RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

void expense_begin(void)
{
	faults_before = own_faults();
}

void expense_end(void)
{
	__atomic_add_fetch(&arena->searches.faults, own_faults() - faults_before, __ATOMIC_RELAXED);
}

long expense_read(long fd, void *bytes, size_t size, uint64_t offset)
{
	long got = SYSCALL(SYS_pread64, fd, bytes, size, offset);

	__atomic_add_fetch(&arena->searches.reads, 1, __ATOMIC_RELAXED);
	__atomic_add_fetch(&arena->searches.bytes, got > 0 ? got : 0, __ATOMIC_RELAXED);
	return got;
}
