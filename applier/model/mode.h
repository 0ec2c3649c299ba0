/* Row modes: what a target table keeps of rows that the source has changed or deleted. */
#ifndef MODEL_MODE_H
#define MODEL_MODE_H

#include "model/record.h"
#include "model/table.h"

/* Each keeps more than the one before. */
typedef enum RowMode
{
	MODE_UNSET,
	MODE_MIRROR,
	MODE_SOFT_DELETE,
	MODE_HISTORY,
} RowMode;

/* The columns that the modes add. */
typedef enum ModeColumn
{
	MODE_DELETED_AT,
	MODE_CHANGED_AT,
	MODE_VALID_FROM,
	MODE_VALID_TO,
	MODE_LSN,
	MODE_COLUMNS,
} ModeColumn;

typedef struct ModeColumnInfo
{
	const char *name; /* by default */
	RowMode mode;
	Origin origin;
	const char *type; /* as the source would spell it */
} ModeColumnInfo;

extern const ModeColumnInfo mode_columns[MODE_COLUMNS];

/* As a target or a rule gives them. What is unset comes from the level above. */
typedef struct ModeSettings
{
	RowMode mode;
	const char *names[MODE_COLUMNS];
} ModeSettings;

/* When a change was made: the position and time of its commit. */
typedef struct Stamp
{
	Position position;
	int64_t time;
} Stamp;

const char *mode_name(RowMode mode);
RowMode mode_of(const TargetTable *table);

/* Whether a column of that origin is one of a mode's. */
static inline bool
mode_owns(Origin origin)
{
	return origin == ORIGIN_BEGAN || origin == ORIGIN_ENDED || origin == ORIGIN_LSN;
}

/* The value for a mode's column, in PostgreSQL's text form. */
char *mode_print_stamp(const void *ctx, Stamp stamp, Origin origin);

#endif
