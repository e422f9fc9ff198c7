#include "lib/formats/perfdata/readings.h"

#include <stdbool.h>

#include "lib/base/table.h"

/* The kernel gives no event this id. Its entries hold how often each tid has been reused. */
#define GENERATION_ID 0

#define KEY_SIZE (sizeof(uint64_t) + sizeof(uint32_t)) /* an id and a tid */

struct reading {
	uint8_t key[KEY_SIZE];
	uint64_t value, generation;
	UT_hash_handle hh;
};

static struct reading *reading_of(struct readings *readings, uint64_t id, uint32_t tid)
{
	uint8_t key[KEY_SIZE];
	struct reading *reading;

	memcpy(key, &id, sizeof(id));
	memcpy(key + sizeof(id), &tid, sizeof(tid));
	HASH_FIND(hh, readings->table, key, sizeof(key), reading);
	if (!reading) {
		reading = NEW(struct reading);
		memcpy(reading->key, key, sizeof(key));
		HASH_ADD(hh, readings->table, key, sizeof(key), reading);
	}
	return reading;
}

uint64_t readings_advance(struct readings *readings, uint64_t id, uint32_t tid, uint64_t value)
{
	uint64_t generation = reading_of(readings, GENERATION_ID, tid)->generation;
	struct reading *reading = reading_of(readings, id, tid);
	bool restarted = reading->generation != generation || value < reading->value;
	uint64_t growth = restarted ? value : value - reading->value;

	reading->value = value;
	reading->generation = generation;
	return growth;
}

void readings_restart(struct readings *readings, uint32_t tid)
{
	if (readings->table)
		reading_of(readings, GENERATION_ID, tid)->generation++;
}

void readings_free(struct readings *readings)
{
	TABLE_FREE(readings->table, free);
}
