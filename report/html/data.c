#include "report/html/data.h"

#include "lib/base/util.h"
#include "lib/symbols/demangle.h"
#include "report/page/names.h"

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

/* Digits past these would only make the page larger. */
static json_t *of_portion(double amount)
{
	return data_number(fabs(amount) >= 1000 ? round(amount) : round(1000 * amount) / 1000);
}

json_t *data_amount(double whole, const series *when, size_t slices)
{
	json_t *numbers = json_pack("[o]", data_number(or_zero(whole)));

	vec_each(portion, when) {
		if (portion->slice >= slices || !(portion->amount > 0 && isfinite(portion->amount)))
			continue;
		json_array_append_new(numbers, json_integer(portion->slice));
		json_array_append_new(numbers, of_portion(portion->amount));
	}
	return numbers;
}
