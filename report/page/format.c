#include "report/page/format.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "lib/base/util.h"

#define FORMATTED(...)                                               \
	({                                                           \
		struct formatted out_;                               \
		snprintf(out_.text, sizeof(out_.text), __VA_ARGS__); \
		out_;                                                \
	})

static const struct {
	const char *name;
	double ns;
} time_units[] = {
	{ "ns", 1 },
	{ "us", 1e3 },
	{ "ms", 1e6 },
	{ "s", 1e9 },
};

#define LARGEST_SHOWN_UNIT 3

/* How many decimals give three digits. */
static int decimals(double value)
{
	if (fabs(value) < 9.995)
		return 2;
	return fabs(value) < 99.95 ? 1 : 0;
}

struct formatted format_ns(double ns)
{
	size_t unit = 0;

	if (isnan(ns))
		return FORMATTED("-");
	if (fabs(ns) < 0.05)
		return FORMATTED("0");
	while (unit < LARGEST_SHOWN_UNIT && fabs(ns) >= 999.5 * time_units[unit].ns)
		unit++;

	double value = ns / time_units[unit].ns;

	return FORMATTED("%.*f %s",
			 unit ? decimals(value) : fabs(value) < 9.95 && value != round(value),
			 value, time_units[unit].name);
}

struct formatted format_count(double count)
{
	if (isnan(count))
		return FORMATTED("-");
	if (count < 0 || count >= 1e15 || (count < 100 && count != round(count)))
		return FORMATTED("%.3g", count);

	struct formatted digits = FORMATTED("%.0f", count), out = { 0 };
	char *at = out.text;

	for (const char *digit = digits.text; *digit; digit++) {
		if (digit > digits.text && strlen(digit) % 3 == 0)
			*at++ = ',';
		*at++ = *digit;
	}
	return out;
}

struct formatted format_share(double share)
{
	return isnan(share) ? FORMATTED("-")
			    : FORMATTED("%.1f%%", fabs(share) < 0.0005 ? 0 : 100 * share);
}

struct formatted format_ratio(double ratio)
{
	return isnan(ratio) ? FORMATTED("-") : FORMATTED("%.*f", decimals(ratio), ratio);
}

struct formatted format_number(enum unit unit, double number)
{
	if (isnan(number))
		return FORMATTED("-");
	switch (unit) {
	case UNIT_NS:
		return format_ns(number);
	case UNIT_SIGNED_NS:
		return FORMATTED("%s%.60s", number >= 0.05 ? "+" : "", format_ns(number).text);
	case UNIT_COUNT:
		return format_count(number);
	case UNIT_SHARE:
		return format_share(number);
	case UNIT_RATIO:
		return format_ratio(number);
	case UNIT_FLAG:
		return FORMATTED("%s", number != 0 ? "yes" : "no");
	default:
		return FORMATTED("%.0f", number);
	}
}

const char *plural(double count)
{
	return count == 1 ? "" : "s";
}

bool parse_count(const char *text, size_t *count)
{
	char *end;

	errno = 0;
	*count = strtoul(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end && !errno;
}
