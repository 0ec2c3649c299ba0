/* What transcript.c and transcript_row.c share. */
#ifndef SOURCE_TRANSCRIPT_ROW_H
#define SOURCE_TRANSCRIPT_ROW_H

#include "base/json_scan.h"
#include "source/transcript.h"

/* The members of a line that say what a row is. */
typedef struct Members
{
	JsonSpan op, schema, table, oid, partition_oid, keyless, rewrite, old, new, unchanged, unknown;
	JsonSpan inexact;
} Members;

/* What a string stands for, until the next call; "" for any other value. */
const char *transcript_word(Transcript *transcript, JsonSpan value);

/* 0 unless it is an OID. */
uint32_t transcript_oid(JsonSpan value);

/* Appends a row's record. */
MUST_CHECK bool transcript_add_row(Transcript *transcript, char type, const Members *members,
								   const Description *table, Error *error);

#endif
