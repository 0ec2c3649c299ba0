/*
 * The plugin's options.
 */
#ifndef DRIFTLINE_OPTIONS_H
#define DRIFTLINE_OPTIONS_H

#include "stream/selection.h"

#define STREAM_VERSION 1

typedef struct Options
{
	Selection *selection;
	bool compact;
	bool lsns;
	bool xids;
	bool oids;
	bool timestamps;
	bool assume_rows; /* report a rewrite even of an empty table */
	bool streaming;	  /* send large transactions while they are in progress */
} Options;

/* Takes a list of DefElem. Needs a transaction. */
extern Options options_parse(List *elements);

#endif
