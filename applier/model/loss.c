#include "model/loss.h"

char *
loss_key(const void *ctx, const TargetTable *table)
{
	return text_format(ctx, KEY_LOSS "%s", table ? table_label(ctx, table) : "");
}

char *
loss_print(const void *ctx, const char *reason)
{
	json_t *note = document_object(ctx);

	document_set_text(note, "reason", reason);
	return document_print(ctx, note);
}
