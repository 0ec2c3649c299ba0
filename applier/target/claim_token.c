#include "target/claim_token.h"

#include "base/clock.h"

bool
claim_token_store(Target *target, Error *error)
{
	target->claim_token = text_format(target, "%" PRId64, clock_now());
	return target->driver->write_state(target, CLAIM_TOKEN_KEY, target->claim_token, error);
}

bool
claim_token_check(Target *target, Error *error)
{
	const char *token = target->claim_token;
	bool is_ours = true;

	return (!token || target->driver->replace_state(target, CLAIM_TOKEN_KEY, token, token, &is_ours,
													error)) &&
		   (is_ours || error_set(error, ERROR_TRANSIENT, "another applier has claimed the target"));
}

bool
claim_token_remove(Target *target, Error *error)
{
	target->claim_token = NULL;
	return target->driver->write_state(target, CLAIM_TOKEN_KEY, NULL, error);
}
