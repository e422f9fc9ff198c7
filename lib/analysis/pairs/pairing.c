#include "lib/analysis/pairs/pairing.h"

#include "lib/base/percent.h"
#include "lib/base/util.h"

/* What follows `prefix` in the last of the recorder's options that begins so; or NULL. */
static const char *option_value(const struct profile *profile, const char *prefix)
{
	const char *value = NULL;

	vec_each(fact, &profile->facts)
		if (!strcmp(fact->key, "option") && !strncmp(fact->value, prefix, strlen(prefix)))
			value = fact->value + strlen(prefix);
	return value;
}

struct pairing pairing_of(const struct profile *base, const struct profile *new)
{
	const char *a = profile_fact(base, "pair"), *b = profile_fact(new, "pair");
	struct pairing pairing = { .paired = a && b && !strcmp(a, b), .min_effect = NAN };

	if (!pairing.paired)
		return pairing;
	pairing.until_firm = !strcmp(option_value(new, "--repeat=") ?: "", "auto");
	parse_percent(option_value(new, "--min-effect=") ?: "", &pairing.min_effect);
	return pairing;
}

bool pairing_ran_together(const struct profile *profile)
{
	return option_value(profile, "--together");
}
