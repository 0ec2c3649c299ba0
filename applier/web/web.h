/* What "run" serves on the address in "listen": metrics, a health check and the console. */
#ifndef WEB_WEB_H
#define WEB_WEB_H

#include "engine/pipeline/pipeline.h"

typedef struct Web Web;

/*
 * Call it before the pipelines' workers start. "strategies" is the report of the command of that
 * name. Freeing the result requests a stop, and waits for its threads.
 */
Web *web_start(const void *ctx, Pipeline *pipelines, int count, const json_t *strategies,
			   Error *error);

#endif
