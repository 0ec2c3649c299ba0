/* Goes once through the differences that a comparison has found, and mends those that it can. */
#ifndef MIRROR_PASS_H
#define MIRROR_PASS_H

#include "mirror/round.h"

/* Sets *is_cut if it has stopped to let the stream go on. What takes long goes to mirror->builds.
 */
MUST_CHECK bool mirror_pass_run(Mirror *mirror, bool *is_cut, Error *error);

/* Only drops what may not be there until the cut-over. */
MUST_CHECK bool mirror_pass_silence(Mirror *mirror, Error *error);

#endif
