/*
 * A claim for a server that has no lock which lasts as long as a session. The lock is taken at the
 * source. Its holder leaves a token in the state, and each commit checks that it is still there.
 * That makes a new applier wait for a commit that a killed one has sent, and fails any later one.
 */
#ifndef TARGET_CLAIM_TOKEN_H
#define TARGET_CLAIM_TOKEN_H

#include "target/target.h"

/* It sorts after the engine's keys, and read_state leaves it out. */
#define CLAIM_TOKEN_KEY "~claim"

/* These run inside a transaction. The check passes on a connection that has no claim. */
MUST_CHECK bool claim_token_store(Target *target, Error *error);
MUST_CHECK bool claim_token_check(Target *target, Error *error);
MUST_CHECK bool claim_token_remove(Target *target, Error *error);

#endif
