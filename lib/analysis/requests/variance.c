#include "lib/analysis/requests/variance.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

struct sums {
	variance_list list; /* until the end, `share` and `mean_ns` are weighted sums */
	struct index *places;
	double weight, deviation_ns; /* of the request being added */
};

static void add(struct sums *sums, enum variance_kind kind, const struct site *site, double time_ns)
{
	const void *owner = !site ? NULL : site->edge ? (const void *)site->edge : site->callee;

	if (time_ns == 0)
		return;

	void **place = index_pair_slot(&sums->places, owner, (const void *)(uintptr_t)kind);

	if (!*place) {
		*vec_add(&sums->list) = (struct variance_share){ .kind = kind, .site = site };
		*place = (void *)sums->list.n;
	}

	struct variance_share *sum = &sums->list.at[(size_t)*place - 1];

	sum->share += sums->weight * time_ns * sums->deviation_ns;
	sum->mean_ns += sums->weight * time_ns;
}

static int larger_share(const void *a, const void *b)
{
	return COMPARE(((const struct variance_share *)b)->share,
		       ((const struct variance_share *)a)->share);
}

variance_list variance_shares(const struct requests *requests)
{
	struct sums sums = { 0 };
	double count = 0, total_ns = 0, squares = 0;

	vec_each(kept, &requests->kept) {
		count += kept->weight;
		total_ns += kept->weight * (double)kept->record.duration_ns;
	}
	vec_each(kept, &requests->kept) {
		sums.weight = kept->weight;
		sums.deviation_ns = (double)kept->record.duration_ns - total_ns / count;
		squares += sums.weight * sums.deviation_ns * sums.deviation_ns;
		add(&sums, VARIANCE_QUEUED, NULL, kept->queued_ns);
		for (size_t i = 0; i < kept->parts; i++) {
			const struct request_part *part = &requests->parts.at[kept->first_part + i];

			add(&sums, part->site->edge ? VARIANCE_CALL : VARIANCE_OWN_CODE, part->site,
			    (double)part->running_ns + part->blocked_ns);
			add(&sums, VARIANCE_PREEMPTED, NULL, part->preempted_ns);
		}
	}
	index_free(&sums.places, NULL);
	if (!(squares > 0))
		sums.list.n = 0;
	vec_each(sum, &sums.list) {
		sum->share /= squares;
		sum->mean_ns = fmax(0, sum->mean_ns / count);
	}
	vec_sort(&sums.list, larger_share);
	return sums.list;
}
