/* The warehouse family: what "check" should know about the user and the server. */
#include "drivers/warehouse/warehouse.h"

typedef struct Preflight
{
	Warehouse *warehouse;
	json_t *problems;
	const char *user;

	/* Of the privileges that are being looked for. */
	Severity severity;
	const char *object;
} Preflight;

static bool
note_account(void *argument, Value *values, Error *error)
{
	Preflight *preflight = argument;
	const char *security = preflight->warehouse->link->security;

	(void) error;
	preflight->user = text_copy(preflight, values[1].data);
	problem_add(preflight->problems, SEVERITY_NOTE, "connected to %.*s as user \"%s\"%s%s",
				(int) strcspn(values[0].data, "\n,"), values[0].data, preflight->user,
				security ? ", " : "", security ? security : "");
	return true;
}

static bool
note_missing(void *argument, Value *values, Error *error)
{
	const Preflight *preflight = argument;

	(void) error;
	problem_hint(problem_add(preflight->problems, preflight->severity,
							 "user \"%s\" lacks the %s privilege %s at the target%s",
							 preflight->user, values[0].data, preflight->object,
							 preflight->severity == SEVERITY_ERROR
								 ? ""
								 : ", so a change that the strategy follows will pause it"),
				 "Have the target's administrator grant %s.", values[0].data);
	return true;
}

static bool
need(Preflight *preflight, const char *query, const TargetTable *table, Severity severity,
	 const char *object, Error *error)
{
	preflight->severity = severity;
	preflight->object = object;
	return !query ||
		   warehouse_look_up(preflight->warehouse, query, table, note_missing, preflight, error);
}

static void
preflight_key(const Preflight *preflight, const TargetTable *table)
{
	const Vendor *vendor = preflight->warehouse->vendor;

	if (warehouse_indexable(vendor, table) < table->nkey)
		problem_hint(
			problem_add(
				preflight->problems, SEVERITY_WARNING,
				"the key of \"%s\" is too long for an index at the target, so its changes will be slow",
				table_label(preflight, table)),
			"If its values allow, give its columns shorter types under \"types\".");
}

static bool
preflight_table(Preflight *preflight, const TableUse *use, bool creates, Error *error)
{
	const Dictionary *dictionary = preflight->warehouse->vendor->dictionary;
	const TargetTable *table = use->table;
	const char *on_table = text_format(preflight, "on table \"%s\"", table_label(preflight, table));
	const char *in_schema =
		table->schema ? text_format(preflight, "in schema \"%s\"", table->schema) : "in its schema";
	Layout layout;
	bool has_schema;

	preflight_key(preflight, table);
	if (!warehouse_has_schema(preflight->warehouse, table, &has_schema, error) ||
		!warehouse_layout(preflight->warehouse, preflight, table, &layout, error))
		return false;
	if (!has_schema)
		return need(preflight, dictionary->to_create_schema, table, SEVERITY_ERROR,
					"on the database", error);
	if (!layout.table)
		return need(preflight, dictionary->to_create_table, table, SEVERITY_ERROR, in_schema,
					error);
	return need(preflight, dictionary->to_write, table, SEVERITY_ERROR, on_table, error) &&
		   (!(use->alters || use->drops) ||
			need(preflight, dictionary->to_alter, table, SEVERITY_WARNING, on_table, error)) &&
		   (!creates || need(preflight, dictionary->to_create_table, table, SEVERITY_WARNING,
							 in_schema, error));
}

static bool
preflight_server(Preflight *preflight, Error *error)
{
	Warehouse *warehouse = preflight->warehouse;
	bool found;

	if (!warehouse_query(warehouse, warehouse->vendor->dictionary->account, note_account, preflight,
						 error))
		return false;
	for (const Probe *probe = warehouse->vendor->probes; probe->sql; probe++)
	{
		if (!warehouse_finds(warehouse, probe->sql, &found, error))
			return false;
		if (found)
			problem_hint(problem_add(preflight->problems, probe->severity, "%s", probe->message),
						 "%s", probe->hint);
	}
	return true;
}

bool
warehouse_preflight(Target *target, const Uses *uses, json_t *problems, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	SCOPED Preflight *preflight = NEW(warehouse, Preflight);
	TableUse state = {table_own(preflight, warehouse->vendor->can->has_schemas, TABLE_STATE)};

	*preflight = (Preflight){warehouse, problems, ""};

	bool ok =
		preflight_server(preflight, error) && preflight_table(preflight, &state, false, error);

	for (int i = 0; ok && i < uses->count; i++)
		ok = preflight_table(preflight, &uses->tables[i], uses->creates, error);
	return ok;
}
