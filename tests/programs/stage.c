/* One stage of a pipeline: stage stdio|plain first|middle|last STEPS, for each block. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLOCKS 100

static char block[1 << 15];

__attribute__((noinline)) static void grind(long steps)
{
	for (volatile long i = 0; i < steps; i++)
		;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	int stdio = !strcmp(argv[1], "stdio");

	for (int i = 0; i < BLOCKS; i++) {
		for (size_t got = 0; strcmp(argv[2], "first") != 0 && got < sizeof(block);) {
			ssize_t size = stdio ? (ssize_t)fread(block, 1, sizeof(block), stdin)
					     : read(0, block + got, sizeof(block) - got);

			if (size <= 0)
				return 1;
			got += (size_t)size;
		}
		grind(strtol(argv[3], NULL, 10));
		if (strcmp(argv[2], "last") != 0 &&
		    (stdio ? (ssize_t)fwrite(block, 1, sizeof(block), stdout)
			   : write(1, block, sizeof(block))) != sizeof(block))
			return 1;
	}
	return 0;
}
