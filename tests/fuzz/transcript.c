/* Fuzzes what scaler-top makes of a command's output: nothing in it may steer a terminal. */
#include <stdint.h>

#include "lib/base/util.h"
#include "report/top/transcript.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct transcript transcript;
	CLEANUP(freep) char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		abort();
	transcript_init(&transcript);
	transcript_add(&transcript, (const char *)data, size);
	transcript_finish(&transcript, out);
	fclose(out);
	for (size_t i = 0; i < length; i++)
		if ((unsigned char)text[i] < ' ' && text[i] != '\n')
			abort();
	return 0;
}
