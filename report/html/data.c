#include "report/html/data.h"

#include "lib/base/util.h"
#include "lib/symbols/demangle.h"
#include "report/page/names.h"

/* A series is written in parts of this many. */
#define SERIES_SCALE 10000

json_t *data_text(const char *text)
{
	if (!text)
		return json_null();

	CLEANUP(freep) char *valid = name_inert(text);

	return json_string(valid);
}

json_t *data_symbol(const char *symbol)
{
	CLEANUP(freep) char *readable = symbol ? demangle(symbol, DEMANGLE_SHORT) : NULL;

	return data_text(readable);
}

json_t *data_number(double number)
{
	if (!isfinite(number))
		return json_null();
	if (fabs(number) < 9e18 && (fabs(number) >= 1e5 || number == round(number)))
		return json_integer(llround(number));
	return json_real(number);
}

json_t *data_series(const series *amounts, size_t slices)
{
	double sum = series_sum(amounts);

	if (!(sum > 0 && isfinite(sum)))
		return json_null();

	json_t *parts = json_array();

	for (size_t i = 0; i < slices; i++)
		json_array_append_new(parts, json_integer(0));
	vec_each(portion, amounts) {
		double part = SERIES_SCALE * (double)portion->amount / sum;

		/* What happened at all must not round to nothing. */
		if (portion->slice < slices)
			json_array_set_new(
				parts, portion->slice,
				data_number(part > 0 ? fmax(1, round(part)) : round(part)));
	}
	return json_pack("{s:o, s:i, s:o}", "sum", data_number(sum), "scale", SERIES_SCALE, "parts",
			 parts);
}
