/*
 * The event triggers. They run inside the user's DDL, as the user, so they take no lock on any
 * table and let no error of their own escape.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/event_trigger.h"
#include "parser/parse_type.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/guard.h"
#include "capture/hint.h"
#include "capture/listing.h"

typedef struct Capture
{
	EventTriggerData *trigger;
	MemoryContext context;
	List *hints;
} Capture;

static Hint *
add_hint(Capture *capture, HintKind kind)
{
	MemoryContext caller = MemoryContextSwitchTo(capture->context);
	Hint *hint = palloc0(sizeof(Hint));

	hint->kind = kind;
	capture->hints = lappend(capture->hints, hint);
	MemoryContextSwitchTo(caller);
	return hint;
}

static void
add_object_hint(Capture *capture, HintKind kind, const Listing *listing, CommandTag tag)
{
	Hint *hint;

	/* GRANT names no object. REINDEX changes none, and fires the trigger only on some versions. */
	if (!OidIsValid(listing_oid(listing, "objid")) || capture->trigger->tag == CMDTAG_REINDEX)
		return;

	hint = add_hint(capture, kind);
	hint->catalog = listing_oid(listing, "classid");
	hint->oid = listing_oid(listing, "objid");
	hint->tag = tag;
}

/* Joining or leaving an extension is the one change to a description that invalidates no cache. */
static void
capture_member(Capture *capture, AlterExtensionContentsStmt *statement)
{
	Hint *hint = add_hint(capture, HINT_MEMBER);

	hint->tag = capture->trigger->tag;
	if (statement->objtype == OBJECT_TABLE)
	{
		RangeVar *name = makeRangeVarFromNameList(castNode(List, statement->object));

		hint->catalog = RelationRelationId;
		hint->oid = RangeVarGetRelid(name, NoLock, true);
	}
	else if (statement->objtype == OBJECT_TYPE || statement->objtype == OBJECT_DOMAIN)
	{
		hint->catalog = TypeRelationId;
		hint->oid = LookupTypeNameOid(NULL, castNode(TypeName, statement->object), true);
	}
}

/* Only the objects that the statement names deserve a record of their own. */
static void
capture_commands(Capture *capture)
{
	Listing listing = listing_open(F_PG_EVENT_TRIGGER_DDL_COMMANDS);
	CommandTag statement = capture->trigger->tag;
	bool is_lasting = false;

	while (listing_next(&listing))
	{
		CommandTag tag = GetCommandTagEnum(listing_text(&listing, "command_tag"));

		if (strcmp(listing_text(&listing, "schema_name"), "pg_temp") == 0)
			continue;
		is_lasting = true;
		if (!listing_flag(&listing, "in_extension") &&
			(tag == statement || statement == CMDTAG_CREATE_SCHEMA))
			add_object_hint(capture, HINT_OBJECT, &listing, tag);
	}
	listing_close(&listing);
	if (is_lasting)
		add_hint(capture, HINT_LOOK);
}

static void
capture_drops(Capture *capture)
{
	Listing listing = listing_open(F_PG_EVENT_TRIGGER_DROPPED_OBJECTS);
	CommandTag statement = capture->trigger->tag;
	bool is_lasting = false;

	while (listing_next(&listing))
	{
		bool is_named = listing_flag(&listing, "original");

		if (listing_flag(&listing, "is_temporary") ||
			!(is_named || listing_flag(&listing, "normal")))
			continue;
		is_lasting = true;
		if (is_named && listing_oid(&listing, "objsubid") == 0 && statement != CMDTAG_ALTER_TABLE)
			add_object_hint(capture, HINT_DROPPED, &listing, statement);
	}
	listing_close(&listing);
	if (is_lasting)
		add_hint(capture, HINT_LOOK);
}

static void
capture_rewrite(Capture *capture)
{
	Oid table = DatumGetObjectId(OidFunctionCall0(F_PG_EVENT_TRIGGER_TABLE_REWRITE_OID));
	Node *statement = capture->trigger->parsetree;
	Hint *hint;
	ListCell *cell;

	if (!IsA(statement, AlterTableStmt) || get_rel_persistence(table) == RELPERSISTENCE_TEMP)
		return;

	hint = add_hint(capture, HINT_REWRITE);
	hint->oid = table;
	foreach(cell, castNode(AlterTableStmt, statement)->cmds)
	{
		AlterTableCmd *command = lfirst_node(AlterTableCmd, cell);
		bool retypes = command->subtype == AT_AlterColumnType;
		AttrNumber attnum;

		if (!retypes && !compat_sets_expression(command))
			continue;
		attnum = get_attnum(table, command->name);
		if (attnum <= 0)
			continue;

		hint->retyped = bms_add_member(hint->retyped, attnum);
		if (!retypes || castNode(ColumnDef, command->def)->raw_default != NULL)
			hint->computed = bms_add_member(hint->computed, attnum);
	}
}

static void
capture_event(void *argument)
{
	Capture *capture = argument;

	if (IsA(capture->trigger->parsetree, AlterExtensionContentsStmt))
		capture_member(capture, (AlterExtensionContentsStmt *) capture->trigger->parsetree);

	if (strcmp(capture->trigger->event, "ddl_command_end") == 0)
		capture_commands(capture);
	else if (strcmp(capture->trigger->event, "sql_drop") == 0)
		capture_drops(capture);
	else if (strcmp(capture->trigger->event, "table_rewrite") == 0)
		capture_rewrite(capture);
}

/* Some applications make a temporary table for each request, so this reads no catalog. */
static bool
has_nothing_to_tell(const EventTriggerData *trigger)
{
	Node *statement = trigger->parsetree;

	if (IsA(statement, CreateStmt))
		return castNode(CreateStmt, statement)->relation->relpersistence == RELPERSISTENCE_TEMP;
	if (IsA(statement, CreateTableAsStmt))
		return castNode(CreateTableAsStmt, statement)->into->rel->relpersistence ==
			   RELPERSISTENCE_TEMP;

	/* What it has dropped is told at the event sql_drop. */
	return IsA(statement, DropStmt) && strcmp(trigger->event, "ddl_command_end") == 0;
}

PG_FUNCTION_INFO_V1(driftline_capture);

Datum
driftline_capture(PG_FUNCTION_ARGS)
{
	Capture capture = {.context = CurrentMemoryContext};
	ListCell *cell;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("driftline_capture() must be called by an event trigger"));

	/*
	 * The plugin copes without the hints that an error would cost it. They are emitted outside the
	 * guard's subtransaction, which would otherwise use up a transaction ID.
	 */
	capture.trigger = (EventTriggerData *) fcinfo->context;
	if (XLogLogicalInfoActive() && !has_nothing_to_tell(capture.trigger) &&
		guard_run(capture_event, &capture))
	{
		foreach(cell, capture.hints)
			hint_emit(lfirst(cell));
	}
	PG_RETURN_VOID();
}
