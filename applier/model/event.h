/* The kinds of source change, and the options for each. */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include "base/memory.h"

typedef enum Event
{
	EVENT_CREATE_TABLE,
	EVENT_DROP_TABLE,
	EVENT_ADD_COLUMN,
	EVENT_DROP_COLUMN,
	EVENT_CHANGE_TYPE,
	EVENT_RENAME_COLUMN,
	EVENT_TRUNCATE,
	EVENT_RENAME_TABLE,
	EVENT_KEYLESS_UPDATE,

	/* No strategy covers these: they always pause. */
	EVENT_IN_THE_WAY,	  /* a table or kept column has the name that a new one needs */
	EVENT_PRESERVED_DATA, /* a rewrite or copy cannot be merged with preserved data */
	EVENT_MASK_LOST,	  /* a mask or exclusion would no longer apply */
	EVENT_PARTIAL_TABLE,  /* a table has a partition that no stream carries */
	EVENT_CONFLICT,		  /* only a change of configuration helps */
} Event;

#define STRATEGY_EVENTS (EVENT_KEYLESS_UPDATE + 1)
#define ALL_EVENTS (EVENT_CONFLICT + 1)

typedef enum Option
{
	OPTION_UNSET,
	OPTION_PAUSE,
	OPTION_IGNORE,
	OPTION_CREATE,
	OPTION_DROP,
	OPTION_KEEP,
	OPTION_WATCH,
	OPTION_ADD,
	OPTION_ADD_WITHOUT_DEFAULT,
	OPTION_REMAP,
	OPTION_RENAME,
	OPTION_TRUNCATE,
	OPTION_AS_DROP,
	OPTION_RECOPY,
	OPTION_SET_ASIDE,
	OPTION_REPLACE,
	OPTION_MERGE,
	OPTION_DISCARD,
	OPTION_ACCEPT,
} Option;

#define ALL_OPTIONS (OPTION_ACCEPT + 1)

typedef struct EventOption
{
	Option option;
	const char *effect; /* one line, for people */
} EventOption;

typedef struct EventInfo
{
	const char *name;
	Option follow;			/* what the preset "follow" takes */
	Option safe;			/* what the preset "safe" takes */
	Option ignore;			/* the option that "ignore" stands for */
	EventOption options[5]; /* all but "pause"; ends with OPTION_UNSET */
} EventInfo;

const EventInfo *event_info(Event event);
const char *event_name(Event event);
const char *option_name(Option option);

/* Whether the event has this option; every event has "pause". */
bool event_has_option(Event event, Option option);

/* Names are found in any letter case. */
MUST_CHECK bool event_parse(const char *name, Event *event);
MUST_CHECK bool option_parse(const char *name, Option *option);

#endif
