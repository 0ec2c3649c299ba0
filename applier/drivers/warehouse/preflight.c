/* The warehouse family: what "check" should know about the user and the server. */
#include "target/preflight.h"
#include "drivers/warehouse/warehouse.h"

typedef struct Check
{
	Preflight preflight;

	/* Of the privileges that are being looked for. */
	Severity need;
	const char *where;
} Check;

static bool
note_account(void *argument, Value *values, Error *error)
{
	Preflight *preflight = argument;
	const char *security = ((Warehouse *) preflight->target)->link->security;

	(void) error;
	preflight->account = text_format(preflight, "user \"%s\"", values[1].data);
	problem_add(preflight->problems, SEVERITY_NOTE, "connected to %.*s as %s%s%s",
				(int) strcspn(values[0].data, "\n,"), values[0].data, preflight->account,
				security ? ", " : "", security ? security : "");
	return true;
}

static bool
note_missing(void *argument, Value *values, Error *error)
{
	const Check *check = argument;

	(void) error;
	preflight_lacks(
		&check->preflight, check->need, values[0].data, check->where,
		text_format(check, "Have the target's administrator grant %s.", values[0].data));
	return true;
}

static bool
ask(Preflight *preflight, const char *query, const TargetTable *table, Severity need,
	const char *object, Error *error)
{
	Check *check = (Check *) preflight;

	check->need = need;
	check->where = text_format(
		check, "%s at the target%s", object,
		need == SEVERITY_ERROR ? "" : ", so a change that the strategy follows will pause it");
	return !query || need == SEVERITY_NOTE ||
		   warehouse_look_up((Warehouse *) preflight->target, query, table, note_missing, check,
							 error);
}

static bool
preflight_table(Preflight *preflight, const TableUse *use, Needs needs, Error *error)
{
	Warehouse *warehouse = (Warehouse *) preflight->target;
	const Dictionary *dictionary = warehouse->vendor->dictionary;
	const TargetTable *table = use->table;
	const char *label = table_label(preflight, table);
	const char *on_table = text_format(preflight, "on table \"%s\"", label);
	const char *in_schema =
		table->schema ? text_format(preflight, "in schema \"%s\"", table->schema) : "in its schema";
	Layout layout;
	bool has_schema;

	if (warehouse_indexable(warehouse->vendor, table) < table->nkey)
		problem_hint(problem_add(preflight->problems, SEVERITY_WARNING,
								 "the key of \"%s\" is too long for an index at the target, so its "
								 "changes will be slow",
								 label),
					 "If its values allow, give its columns shorter types under \"types\".");
	if (!warehouse_has_schema(warehouse, table, &has_schema, error) ||
		!warehouse_layout(warehouse, preflight, table, &layout, error))
		return false;
	if (!has_schema)
		return ask(preflight, dictionary->to_create_schema, table, SEVERITY_ERROR,
				   "on the database", error);
	if (!layout.table)
		return ask(preflight, dictionary->to_create_table, table, SEVERITY_ERROR, in_schema, error);
	return ask(preflight, dictionary->to_write, table, SEVERITY_ERROR, on_table, error) &&
		   ask(preflight, dictionary->to_alter, table, needs.alter ? needs.alter : needs.drop,
			   on_table, error) &&
		   ask(preflight, dictionary->to_create_table, table, needs.create, in_schema, error);
}

static void
preflight_loader(Warehouse *warehouse, json_t *problems)
{
	const Loader *loader = warehouse->vendor->loader;
	Error refusal = {0};

	if (loader && !warehouse->depot)
		problem_hint(
			problem_add(problems, SEVERITY_NOTE,
						"rows will go as INSERT statements, which is slow for large tables"),
			"Name a bucket in the URL, with s3_bucket=NAME&s3_region=REGION.");
	else if (loader && !loader->look(warehouse, false, &refusal))
		problem_add_error(problems, SEVERITY_ERROR, &refusal);
}

bool
warehouse_preflight(Target *target, const Uses *uses, json_t *problems, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	SCOPED Check *check = NEW(warehouse, Check);
	bool found;

	check->preflight = (Preflight){target, uses, problems, "the user"};
	if (!warehouse_query(warehouse, warehouse->vendor->dictionary->account, note_account, check,
						 error))
		return false;
	for (const Probe *probe = warehouse->vendor->probes; probe->sql; probe++)
	{
		if (!warehouse_finds(warehouse, probe->sql, &found, error))
			return false;
		if (found)
			problem_hint(problem_add(problems, probe->severity, "%s", probe->message), "%s",
						 probe->hint);
	}
	preflight_loader(warehouse, problems);
	return preflight_each(&check->preflight, preflight_table, error);
}
