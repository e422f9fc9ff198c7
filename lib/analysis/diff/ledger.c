#include "lib/analysis/diff/ledger.h"

#include "lib/analysis/diff/match.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/symbols/shorten.h"

struct ledger *ledger_new(void)
{
	struct ledger *ledger = NEW(struct ledger);

	ledger->units = 1;
	ledger->alone_ns = NAN;
	ledger->system_ns = ledger->overhead_ns = ledger->other_load_ns = ledger->cpus = NAN;
	for (int i = 0; i < COUNTERS; i++)
		ledger->counts[i] = NAN;
	for (int i = 0; i < WORKS; i++)
		ledger->work[i] = NAN;
	return ledger;
}

static void free_entries(entry_list *entries)
{
	profile_each(entry, entries) {
		free(entry->caller);
		free(entry->component);
		free(entry->function);
		free(entry->blame_component);
		free(entry->blame_function);
		free(entry->tally);
		free(entry->key);
		vec_free(&entry->parts);
		free(entry);
	}
	vec_free(entries);
}

void ledger_drop_rows(struct ledger *ledger)
{
	free_entries(&ledger->entries);
	free_entries(&ledger->parts);
	free_entries(&ledger->functions);
	index_free(&ledger->index, NULL);
	ledger->methods = NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): a request's ledger has none within it */
void ledger_free(struct ledger *ledger)
{
	if (!ledger)
		return;
	ledger_drop_rows(ledger);
	for (int i = 0; i < BASES; i++)
		ledger_free(ledger->per_request[i]);
	free(ledger->program);
	free(ledger);
}

static char *component_key(const struct ledger *ledger, const char *name)
{
	if (!name)
		return mem_string("");
	if (ledger->program && !strcmp(name, ledger->program))
		return mem_string("/");
	return match_component(name);
}

static struct entry *find_or_add(struct ledger *ledger, entry_list *list, const char *caller,
				 const char *component, const char *function)
{
	CLEANUP(freep) char *from = component_key(ledger, caller);
	CLEANUP(freep) char *to = component_key(ledger, component);
	CLEANUP(freep) char *symbol = match_symbol(function ? function : "");
	CLEANUP(freep)
	char *key = mem_format("%d\n%s\n%s\n%s", list == &ledger->functions, from, to, symbol);
	void **slot = index_slot(&ledger->index, key, strlen(key));

	if (!*slot) {
		struct entry *entry = NEW(struct entry);

		entry->caller = caller ? mem_string(caller) : NULL;
		entry->component = mem_string(component);
		entry->function = function ? mem_string(function) : NULL;
		entry->key = TAKE(key);
		*slot = *vec_add(list) = entry;
	}
	return *slot;
}

struct entry *ledger_entry(struct ledger *ledger, const char *caller, const char *component,
			   const char *function)
{
	return find_or_add(ledger, &ledger->entries, caller, component, function);
}

struct entry *ledger_site_entry(struct ledger *ledger, const struct site *site)
{
	const struct edge *edge = site->edge;
	struct entry *entry = ledger_entry(ledger, edge ? edge->caller->name : NULL,
					   site->callee->name, edge ? edge->symbol : NULL);

	entry->executable |= site->callee->executable;
	if (edge && edge->wait_kind)
		entry->wait_kind = edge->wait_kind;
	if (site->role == ROLE_GIL) {
		entry->wait_kind = WAIT_LOCK;
		entry->reason = reason_of_role(site->role, true);
	}
	return entry;
}

struct entry *ledger_function(struct ledger *ledger, const struct function *function)
{
	return find_or_add(ledger, &ledger->functions, NULL, function->component->name,
			   function->name);
}

void ledger_sum_methods(struct ledger *ledger)
{
	profile_each(entry, &ledger->entries) {
		if (strcmp(entry->component, COMPONENT_JIT) != 0)
			continue;
		if (!ledger->methods)
			ledger->methods = find_or_add(ledger, &ledger->parts, COMPONENT_JIT,
						      COMPONENT_JIT, NULL);
		for (int i = 0; i < MEASURES; i++)
			ledger->methods->of[i] += entry->of[i];
	}
	if (ledger->methods)
		free(TAKE(ledger->methods->caller));
}

/* A line is the same only while its file is. */
struct entry *ledger_part(struct ledger *ledger, struct entry *whole, const struct spot *spot,
			  bool by_line)
{
	CLEANUP(freep) char *name = shorten_name(spot->function);
	CLEANUP(freep)
	char *key = by_line ? mem_format("%s\n%jx:%d", whole->key,
					 spot->file ? (uintmax_t)spot->file->hash : 0, spot->line)
			    : mem_format("%s\n%s", whole->key, name);
	void **slot = index_slot(&ledger->index, key, strlen(key));

	if (!*slot) {
		struct entry *part = *slot = *vec_add(&whole->parts) = *vec_add(&ledger->parts) =
			NEW(struct entry);

		part->component = component_key(ledger, spot->component->name);
		part->function = TAKE(name);
		part->key = TAKE(key);
	}
	return *slot;
}

struct entry *ledger_find(const struct ledger *ledger, const char *key)
{
	return index_find(ledger->index, key, strlen(key));
}

static void divide_entries(const entry_list *entries, double units)
{
	double factors[COUNTERS];

	for (int i = 0; i < COUNTERS; i++)
		factors[i] = 1 / units;
	profile_each(entry, entries) {
		for (int i = 0; i < MEASURES; i++)
			entry->of[i] /= units;
		if (entry->tally)
			tally_scale(entry->tally, factors);
	}
}

void ledger_divide(struct ledger *ledger, double units)
{
	divide_entries(&ledger->entries, units);
	divide_entries(&ledger->parts, units);
	divide_entries(&ledger->functions, units);
	conduct_scale(&ledger->conduct, 1 / units);
	ledger->wall_ns /= units;
	ledger->alone_ns /= units;
	ledger->sample_ns /= units;
	ledger->system_ns /= units;
	ledger->overhead_ns /= units;
	ledger->other_load_ns /= units;
	ledger->stolen_ns /= units;
	for (int i = 0; i < COUNTERS; i++)
		ledger->counts[i] /= units;
	for (int i = 0; i < WORK_IO_CALLS; i++)
		ledger->work[i] /= units;
	ledger->instructions_error /= units;
}

double ledger_sum(const struct ledger *ledger, enum measure measure)
{
	double sum = 0;

	profile_each(entry, &ledger->entries)
		sum += entry->of[measure];
	return sum;
}
