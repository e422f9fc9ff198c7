#include "sampler/launch/account.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

/* What the child may still touch between reading its size and its exec. */
#define EXEC_KB 512

int account_open(pid_t pid)
{
	CLEANUP(freep) char *path = mem_format("/proc/%d/io", pid);

	return open(path, O_RDONLY | O_CLOEXEC);
}

static int64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

static int64_t field(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? strtoll(at + strlen(key), NULL, 10) : 0;
}

/* Returns how much it read. */
static ssize_t add_io(struct account *account, int fd)
{
	char text[256] = "";
	ssize_t length = read(fd, text, sizeof(text) - 1);

	account->lacks_io |= length <= 0;
	account->read_bytes += field(text, "rchar:");
	account->written_bytes += field(text, "wchar:");
	account->io_calls += field(text, "syscr:") + field(text, "syscw:");
	return length;
}

void account_add_io(struct account *account, int fd)
{
	add_io(account, fd);
}

void account_add_usage(struct account *account, const struct rusage *usage)
{
	account->user_ns += timeval_ns(usage->ru_utime);
	account->system_ns += timeval_ns(usage->ru_stime);
	account->faults += usage->ru_minflt + usage->ru_majflt;
	account->max_rss_kb = MAX(account->max_rss_kb, usage->ru_maxrss);
}

struct account account_of_self(void)
{
	CLEANUP(fd_closep) int fd = open("/proc/self/io", O_RDONLY | O_CLOEXEC);
	struct account account = { 0 };
	ssize_t length = add_io(&account, fd);
	struct rusage usage;

	account.read_bytes += length;
	account.io_calls++;
	getrusage(RUSAGE_SELF, &usage);
	account_add_usage(&account, &usage);
	return account;
}

struct account account_from(const struct account *before)
{
	return (struct account){ .faults = -before->faults,
				 .inherited_rss_kb = before->max_rss_kb + EXEC_KB,
				 .lacks_io = before->lacks_io,
				 .read_bytes = -before->read_bytes,
				 .written_bytes = -before->written_bytes,
				 .io_calls = -before->io_calls };
}

/* A process that nobody waited for is not in the account. */
static void deduct(int64_t *total, uint64_t part)
{
	if (*total > 0 && part < (uint64_t)*total)
		*total -= (int64_t)part;
}

void account_leave_out(struct arena_searches searches, struct record_run_end *end)
{
	deduct(&end->faults, searches.faults);
	deduct(&end->io_calls, searches.reads);
	deduct(&end->read_bytes, searches.bytes);
}

void account_to_record(const struct account *account, struct record_run_end *end)
{
	end->user_ns = account->user_ns;
	end->system_ns = account->system_ns;
	end->max_rss_kb = account->max_rss_kb;
	end->inherited_rss_kb = account->inherited_rss_kb;
	end->faults = account->faults;
	if (account->lacks_io)
		return;
	end->has_io = true;
	end->read_bytes = account->read_bytes;
	end->written_bytes = account->written_bytes;
	end->io_calls = account->io_calls;
}
