#include "sampler/names/labels.h"

#include <string.h>

#include "lib/base/hashmap.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/recording/stream.h"

#define LABELS_MAX 16384

int64_t labels_id(struct labels *labels, const char *text)
{
	int64_t *id = index_find(labels->ids, text, strlen(text) + 1);

	if (id || labels->texts.n == LABELS_MAX)
		return id ? *id : 0;
	*index_slot(&labels->ids, text, strlen(text) + 1) = id = NEW(int64_t);
	*vec_add(&labels->texts) = mem_string(text);
	*id = (int64_t)labels->texts.n;
	stream_put(labels->stream,
		   &(struct record){ .kind = RECORD_LABEL, .label = { *id, text } });
	return *id;
}

const char *labels_text(const struct labels *labels, int64_t id)
{
	return id ? labels->texts.at[id - 1] : "";
}

void labels_free(struct labels *labels)
{
	vec_each(text, &labels->texts)
		free(*text);
	vec_free(&labels->texts);
	index_free(&labels->ids, free);
}
