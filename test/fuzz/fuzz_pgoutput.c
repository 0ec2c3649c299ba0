/* Messages of pgoutput: those that are accepted become records that the engine reads. */
#include "source/modes.h"
#include "translator.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	translate_all(&pgoutput_read_mode, data, size);
	return 0;
}
