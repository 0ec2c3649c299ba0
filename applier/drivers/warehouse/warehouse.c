/* The warehouse family: the session, the claim, statements and transactions. */
#include "drivers/warehouse/warehouse.h"

#include "target/claim_token.h"

Sql *
warehouse_sql(const Warehouse *warehouse)
{
	return sql_new(warehouse, &warehouse->vendor->dialect);
}

bool
warehouse_diagnose(const Vendor *vendor, Error *error)
{
	for (const Symptom *symptom = vendor->symptoms; symptom && (symptom->code || symptom->words);
		 symptom++)
	{
		if (error->kind == ERROR_STOPPED ||
			(symptom->code && !text_starts_with(error->code, symptom->code)) ||
			(symptom->words && !strstr(error->message, symptom->words) &&
			 !strstr(error->detail, symptom->words)))
			continue;
		if (symptom->hint)
			return error_hint(error, "%s", symptom->hint);
		error->kind = ERROR_TRANSIENT;
	}
	return false;
}

bool
warehouse_query(Warehouse *warehouse, const char *sql, RowVisitor visit, void *argument,
				Error *error)
{
	return warehouse->vendor->protocol->run(warehouse->link, sql, visit, argument, error) ||
		   warehouse_diagnose(warehouse->vendor, error);
}

bool
warehouse_run(Warehouse *warehouse, Error *error, const char *format, ...)
{
	SCOPED Sql *sql = warehouse_sql(warehouse);
	va_list args;

	va_start(args, format);
	sql_add_list(sql, format, args);
	va_end(args);
	return warehouse_query(warehouse, sql_end(sql)->sql, NULL, NULL, error);
}

static bool
note_row(void *found, Value *values, Error *error)
{
	(void) values;
	(void) error;
	return *(bool *) found = true;
}

bool
warehouse_finds(Warehouse *warehouse, const char *sql, bool *found, Error *error)
{
	*found = false;
	return warehouse_query(warehouse, sql, note_row, found, error);
}

static bool
set_up_session(Warehouse *warehouse, Error *error)
{
	bool found;

	for (const char *const *setting = warehouse->vendor->settings; *setting; setting++)
		if (!warehouse_query(warehouse, *setting, NULL, NULL, error))
			return error_wrap(error, "could not set up the session at the target");
	for (const Probe *probe = warehouse->vendor->probes; probe->sql; probe++)
	{
		if (probe->severity != SEVERITY_ERROR)
			continue;
		if (!warehouse_finds(warehouse, probe->sql, &found, error))
			return false;
		if (found)
		{
			error_format(error, ERROR_FAILED, "%s", probe->message);
			return error_hint(error, "%s", probe->hint);
		}
	}
	return true;
}

const char *
warehouse_identify(const void *ctx, const Vendor *vendor, const char *url, Error *error)
{
	if (vendor->loader && !vendor->loader->open(ctx, &url, &(Depot *){NULL}, error))
		return NULL;
	return vendor->protocol->identify(ctx, vendor, url, error);
}

Target *
warehouse_open(const void *ctx, const Driver *driver, const Vendor *vendor, const char *url,
			   const char *pipeline, Error *error)
{
	Warehouse *warehouse = NEW(ctx, Warehouse);

	*warehouse = (Warehouse){{driver, pipeline}, vendor};
	warehouse->checked = document_object(warehouse);
	warehouse->own_columns = document_object(warehouse);
	if ((warehouse->identity = warehouse_identify(warehouse, vendor, url, error)) &&
		(!vendor->loader || vendor->loader->open(warehouse, &url, &warehouse->depot, error)))
		warehouse->link = vendor->protocol->connect(warehouse, vendor, url, error);
	if (warehouse->link ? set_up_session(warehouse, error) : warehouse_diagnose(vendor, error))
		return &warehouse->target;
	if (error->kind == ERROR_REJECTED)
		error->kind = ERROR_FAILED;
	talloc_free(warehouse);
	return NULL;
}

bool
warehouse_claim(Target *target, bool *claimed, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;

	if (!target->source_lock->take(target->source_lock, claimed, error))
		return false;
	return !*claimed ||
		   (warehouse_begin(target, false, error) && warehouse_make_state(warehouse, error) &&
			claim_token_store(target, error) && warehouse_commit(target, error) &&
			warehouse_drop_scratch(warehouse, error) &&
			(!warehouse->depot || warehouse->vendor->loader->look(warehouse, true, error)));
}

bool
warehouse_begin(Target *target, bool read_only, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;

	warehouse->in_transaction = !read_only;
	json_object_clear(warehouse->checked);
	json_object_clear(warehouse->own_columns);
	return read_only || !warehouse->vendor->begin ||
		   warehouse_query(warehouse, warehouse->vendor->begin, NULL, NULL, error);
}

static bool
end_transaction(Warehouse *warehouse, const char *sql, Error *error)
{
	bool is_open = warehouse->in_transaction || !warehouse->vendor->begin;

	warehouse->in_transaction = false;
	return !is_open || warehouse_query(warehouse, sql, NULL, NULL, error);
}

bool
warehouse_commit(Target *target, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;

	return (!warehouse->in_transaction || claim_token_check(target, error)) &&
		   end_transaction(warehouse, warehouse->vendor->commit, error);
}

bool
warehouse_rollback(Target *target, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;

	return end_transaction(warehouse, warehouse->vendor->rollback, error);
}
