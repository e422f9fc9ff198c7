/* timed-loop KB: checksums so many kilobytes again and again, for a third of a second. */
#include <stdlib.h>
#include <time.h>
#include <zlib.h>

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int main(int argc, char **argv)
{
	static unsigned char table[1 << 24];

	for (long end = now_ms() + 333; now_ms() < end;)
		table[0] = crc32(0, table, strtol(argv[argc - 1], NULL, 10) << 10);
	return 0;
}
