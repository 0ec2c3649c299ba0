/* What the routes serve under one configuration. Nothing here changes once it is shown. */
#ifndef WEB_VIEW_H
#define WEB_VIEW_H

#include "web/monitor.h"

typedef struct View
{
	const Config *config;
	Monitor *capture;	/* NULL unless one is being run */
	Monitor **monitors; /* one for each target that is being run */
	int count;
	const char *strategies; /* the report of the command of that name */
	int64_t loaded;			/* in milliseconds since 1970, as is the next */
	int64_t started;		/* the server sets this */
	const Error *refusal;	/* of the last reload, or NULL */
} View;

#endif
