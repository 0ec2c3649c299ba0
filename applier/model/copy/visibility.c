#include "model/copy/visibility.h"

static bool
has_ended(const Visibility *visibility, uint32_t xid)
{
	for (int i = 0; i < visibility->running.count; i++)
		if (visibility->running.items[i] == xid)
			return false;

	/* Transaction IDs wrap around, but those in use are less than 2^31 apart. */
	return (int32_t) (xid - visibility->xmax) < 0;
}

bool
visibility_sees(const Visibility *visibility, const Begin *transaction)
{
	return visibility->before ? transaction->position < visibility->before
							  : transaction->xid == 0 || has_ended(visibility, transaction->xid);
}

bool
visibility_follows(const Visibility *visibility, const Xids *xids)
{
	for (int i = 0; i < xids->count; i++)
		if (!has_ended(visibility, xids->items[i]))
			return false;
	return true;
}

Xids
xids_copy(const void *ctx, Xids xids)
{
	Xids copy = {0};

	for (int i = 0; i < xids.count; i++)
		*APPEND(ctx, copy.items, copy.count) = xids.items[i];
	return copy;
}

Visibility *
visibility_copy(const void *ctx, const Visibility *visibility)
{
	Visibility *copy = NEW(ctx, Visibility);

	*copy = *visibility;
	copy->running = xids_copy(copy, visibility->running);
	return copy;
}
