#include "report/page/shelf.h"

#include "lib/base/util.h"

struct shelved *shelf_find(shelf *inputs, const char *const *paths, size_t count)
{
	CLEANUP(freep) char *key = mem_string("");

	for (size_t i = 0; i < count; i++) {
		CLEANUP(freep) char *before = key;

		key = mem_format("%s%zu:%s", before, strlen(paths[i]), paths[i]);
	}
	profile_each(input, inputs)
		if (!strcmp(input->paths, key))
			return input;

	struct shelved *input = *vec_add(inputs) = NEW(struct shelved);

	input->paths = TAKE(key);
	return input;
}

void shelf_release(shelf *inputs)
{
	profile_each(input, inputs) {
		study_release(&input->study);
		profile_free(input->profile);
		free(input->paths);
		free(input);
	}
	vec_free(inputs);
}
