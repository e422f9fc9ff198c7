/* The few functions of <string.h> that the shim uses, or that the compiler calls for it. */
#include "interpose/base/freestanding.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */

void *memcpy(void *to, const void *from, size_t size)
{
	size_t i = 0;

	for (; i + sizeof(unaligned_word) <= size; i += sizeof(unaligned_word))
		*(unaligned_word *)((char *)to + i) = load_word((const char *)from + i);
	for (; i < size; i++)
		((char *)to)[i] = ((const char *)from)[i];
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((char *)to)[i] = (char)byte;
	return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
	const unsigned char *a = left, *b = right;
	size_t i = 0;

	while (i + sizeof(unaligned_word) <= size && load_word(a + i) == load_word(b + i))
		i += sizeof(unaligned_word);
	for (; i < size; i++)
		if (a[i] != b[i])
			return a[i] - b[i];
	return 0;
}

size_t strlen(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

int strcmp(const char *a, const char *b)
{
	while (*a && *a == *b) {
		a++;
		b++;
	}
	return (unsigned char)*a - (unsigned char)*b;
}

char *strchrnul(const char *text, int byte)
{
	while (*text && *text != (char)byte)
		text++;
	return (char *)text;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void wipe(void *array, size_t size)
{
	char *start = array, *end = start + size;
	char *first = start + (-(uintptr_t)start & (ARCH_MAX_PAGE - 1));
	char *last = end - ((uintptr_t)end & (ARCH_MAX_PAGE - 1));

	if (first >= last || SYSCALL(SYS_madvise, first, last - first, MADV_DONTNEED) < 0)
		first = last = end;
	memset(start, 0, first - start);
	memset(last, 0, end - last);
}
