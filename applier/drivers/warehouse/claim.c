/*
 * The warehouse family: the claim. Not all of them have a lock that ends with its session, so it is
 * a lock at the source. Its holder leaves a token in the state, and each commit checks that it is
 * still there. That makes a new applier wait for a commit that a killed one has sent, and fails
 * any later one.
 */
#include "base/clock.h"
#include "drivers/warehouse/warehouse.h"

bool
warehouse_claim(Target *target, bool *claimed, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;

	if (!target->source_lock->take(target->source_lock, claimed, error))
		return false;
	if (!*claimed)
		return true;
	warehouse->token = text_format(warehouse, "%" PRId64, clock_now());
	return warehouse_begin(target, false, error) && warehouse_make_state(warehouse, error) &&
		   warehouse_write_state(target, WAREHOUSE_TOKEN_KEY, warehouse->token, error) &&
		   warehouse_commit(target, error) && warehouse_drop_scratch(warehouse, error);
}

bool
warehouse_check_claim(Warehouse *warehouse, Error *error)
{
	const char *token = warehouse->token;
	bool is_ours = true;

	return (!token || warehouse_replace_state(&warehouse->target, WAREHOUSE_TOKEN_KEY, token, token,
											  &is_ours, error)) &&
		   (is_ours || error_set(error, ERROR_TRANSIENT, "another applier has claimed the target"));
}
