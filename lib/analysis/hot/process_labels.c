#include "lib/analysis/hot/process_labels.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

/* What a table of threads has room for on 80 columns. */
#define LABEL_WIDTH 32

/* How many of one program's processes have a word. */
struct word_count {
	size_t processes;
	const struct process *last;
};

static struct word_count *count_of(struct index **counts, const struct process *process,
				   const char *word)
{
	CLEANUP(freep)
	char *key = mem_format("%zx %s", process->executable ? process->executable->index + 1 : 0,
			       word);
	void **slot = index_slot(counts, key, strlen(key));

	return *slot = *slot ?: NEW(struct word_count);
}

static void count_word(struct index **counts, const struct process *process, const char *word)
{
	struct word_count *count = count_of(counts, process, word);

	count->processes += count->last != process;
	count->last = process;
}

/* The empty word counts the processes. */
static void count_words(struct index **counts, const struct thread *leader)
{
	CLEANUP(freep) char *words = mem_string(leader->command);

	count_word(counts, leader->process, "");
	for (char *rest = words, *word; (word = strtok_r(rest, " ", &rest));)
		count_word(counts, leader->process, word);
}

static const char *without_folder(const char *word)
{
	return *word != '-' && *basename(word) ? basename(word) : word;
}

/* The program as it was run, and the words that not all its processes have, while they fit. */
static char *label_of(struct index **counts, const struct thread *leader)
{
	CLEANUP(freep) char *words = mem_string(leader->command);
	size_t siblings = count_of(counts, leader->process, "")->processes, said = 0;
	char *rest = words;
	char *label = mem_string(without_folder(strtok_r(rest, " ", &rest) ?: ""));

	for (const char *word; (word = strtok_r(rest, " ", &rest));) {
		const char *brief = without_folder(word);

		if ((siblings > 1 &&
		     count_of(counts, leader->process, word)->processes == siblings) ||
		    (said && strstr(label, brief)))
			continue;
		if (said++ && strlen(label) + 1 + strlen(brief) > LABEL_WIDTH)
			break;

		CLEANUP(freep) char *before = label;

		label = mem_format("%s %s", before, brief);
	}
	return label;
}

void process_labels_init(struct process_labels *labels, const struct profile *profile)
{
	struct index *counts = NULL;

	*labels = (struct process_labels){ 0 };
	while (labels->of.n < profile->processes.n)
		*vec_add(&labels->of) = NULL;
	profile_each(thread, &profile->threads)
		if (thread->command && thread->process)
			count_words(&counts, thread);
	profile_each(thread, &profile->threads)
		if (thread->command && thread->process && !labels->of.at[thread->process->index])
			labels->of.at[thread->process->index] = label_of(&counts, thread);
	index_free(&counts, free);
}

void process_labels_release(struct process_labels *labels)
{
	vec_each(label, &labels->of)
		free(*label);
	vec_free(&labels->of);
}

char *process_with_most(const struct profile *profile, const double *times)
{
	const struct process *first = NULL;
	double total = 0;
	size_t siblings = 0;

	profile_each(process, &profile->processes) {
		total += times[process->index];
		if (!first || times[process->index] > times[first->index])
			first = process;
	}
	if (!first)
		return NULL;
	profile_each(process, &profile->processes)
		siblings += process->run == first->run &&
			    process->executable == first->executable && process->pid != first->pid;
	if (!siblings || 2 * times[first->index] <= total)
		return NULL;

	CLEANUP(process_labels_release) struct process_labels labels;

	process_labels_init(&labels, profile);
	profile_each(process, &profile->processes)
		if (process->run == first->run && process->pid != first->pid &&
		    !strcmp(labels.of.at[process->index] ?: "", labels.of.at[first->index] ?: ""))
			return NULL;
	return TAKE(labels.of.at[first->index]);
}
