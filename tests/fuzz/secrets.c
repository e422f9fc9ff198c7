/* Masks any text as a script, and as the word before a password, which must not survive. */
#include <stdint.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/secrets.h"
#include "lib/base/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = memcpy(mem_zeroed(size + 1, 1), data, size);
	struct secrets_state state = { 0 };

	free(secrets_mask_script(text));
	free(secrets_mask_joined(text));
	free(secrets_mask_word(&state, text));
	free(secrets_mask_word(&state, "--password"));

	CLEANUP(freep) char *masked = secrets_mask_word(&state, text);

	if (strcmp(masked, SECRET_MASK) != 0)
		abort();
	return 0;
}
