/* The built-in type rules of the MySQL family. types.c refines those that have a size. */
#ifndef DRIVERS_MYSQL_DEFAULT_TYPES_H
#define DRIVERS_MYSQL_DEFAULT_TYPES_H

#include "model/value/type.h"

/* FLOAT refuses the largest real, TIMESTAMP ends in 2038, and JSON rounds large numbers. */
#define COMMON_TYPES                                                                              \
	[SEMANTIC_BOOLEAN] = "BOOLEAN", [SEMANTIC_SMALLINT] = "SMALLINT", [SEMANTIC_INTEGER] = "INT", \
	[SEMANTIC_BIGINT] = "BIGINT", [SEMANTIC_DECIMAL] = "DECIMAL(65,30)",                          \
	[SEMANTIC_REAL] = "DOUBLE", [SEMANTIC_DOUBLE] = "DOUBLE", [SEMANTIC_TEXT] = "LONGTEXT",       \
	[SEMANTIC_DATE] = "DATE", [SEMANTIC_TIME] = "TIME(6)", [SEMANTIC_TIMESTAMP] = "DATETIME(6)",  \
	[SEMANTIC_TIMESTAMPTZ] = "DATETIME(6)", [SEMANTIC_UUID] = "CHAR(36)",                         \
	[SEMANTIC_ENUM] = "VARCHAR(63)"

#endif
