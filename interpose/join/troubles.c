#include "interpose/join/troubles.h"

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"

#define MAX_REMEMBERED 1024

struct remembered {
	uint8_t why;
	uint8_t size;
	char text[UINT8_MAX];
};

static struct remembered remembered[MAX_REMEMBERED] LARGE;
static uint32_t count;

static bool lasts(enum trouble why)
{
	return (why >= TROUBLE_OBJECTS_FULL && why <= TROUBLE_ADDRESS_TAKEN) ||
	       why == TROUBLE_SANITIZER || why == TROUBLE_NO_HEADER;
}

void troubles_remember(enum trouble why, const char *text, size_t size)
{
	uint32_t index =
		lasts(why) ? __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED) : MAX_REMEMBERED;

	if (index >= MAX_REMEMBERED)
		return;
	remembered[index].size = size < UINT8_MAX ? size : UINT8_MAX;
	memcpy(remembered[index].text, text, remembered[index].size);
	remembered[index].why = why;
}

void troubles_repeat(void)
{
	for (uint32_t i = 0; i < count && i < MAX_REMEMBERED; i++) {
		union entry_key key = { .words = { 0 } };

		key.trouble.why = remembered[i].why;
		store_intern(ENTRY_TROUBLE, key, remembered[i].text, remembered[i].size);
	}
}
