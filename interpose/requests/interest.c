#include "interpose/requests/interest.h"

#include "interpose/arena/store.h"
#include "interpose/base/freestanding.h"

uint16_t interests[ARENA_MAX_IDS] LARGE;
bool interests_in_use;

static const char polls[][16] = { "epoll_*wait*", "poll",    "ppoll",  "__*poll_chk",
				  "select",       "pselect", "accept", "accept4" };

unsigned interest_find(uint32_t edge)
{
	const struct arena_entry *entry = store_entry(ENTRY_EDGE, edge);
	const char *callee =
		text_base_name(store_entry(ENTRY_OBJECT, entry->key.edge.callee)->text);
	const struct arena_entry *caller = store_entry(ENTRY_OBJECT, entry->key.edge.caller);
	bool theirs = edge && !caller->key.object.is_shim, from_caller = true;
	unsigned found = INTEREST_KNOWN;

	for (const char *at = arena->trace_patterns; theirs && *at != TRACE_END;) {
		const char *object = at + 1;
		const char *symbol = object + strlen(object) + 1;

		if (from_caller && text_matches_symbol(symbol, entry->text) &&
		    text_matches(object, callee))
			found |= 1U << (uint8_t)*at % TRACE_USES;
		from_caller =
			*at != TRACE_CALLER || text_matches(object, text_base_name(caller->text));
		at = symbol + strlen(symbol) + 1;
	}
	for (size_t i = 0; i < COUNT_OF(polls); i++)
		if (text_matches(polls[i], entry->text))
			found |= INTEREST_POLL;
	interest_add(edge, found);
	return found;
}

bool interest_needs_timing(uint32_t edge)
{
	unsigned interest = interests_in_use ? interests[edge % ARENA_MAX_IDS] : 0;

	if (interest & INTEREST_FLOOD)
		interest &= ~INTEREST_NESTED;
	return interest & ~(INTEREST_KNOWN | INTEREST_POLL | INTEREST_FLOOD);
}
