#include "postgres.h"

#include "catalog/objectaddress.h"
#include "catalog/pg_am.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_conversion.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_foreign_data_wrapper.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_transform.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_ts_dict.h"
#include "catalog/pg_ts_parser.h"
#include "catalog/pg_ts_template.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "describe/scan.h"
#include "schema/objects.h"

/* The server raises an error when asked about a catalog that it has no case for. */
static const Oid catalogs[] = {
	AccessMethodRelationId,		  CastRelationId,		   CollationRelationId,
	ConstraintRelationId,		  ConversionRelationId,	   ExtensionRelationId,
	ForeignDataWrapperRelationId, ForeignServerRelationId, LanguageRelationId,
	NamespaceRelationId,		  OperatorClassRelationId, OperatorFamilyRelationId,
	OperatorRelationId,			  PolicyRelationId,		   ProcedureRelationId,
	PublicationRelationId,		  RelationRelationId,	   RewriteRelationId,
	StatisticExtRelationId,		  TransformRelationId,	   TriggerRelationId,
	TSConfigRelationId,			  TSDictionaryRelationId,  TSParserRelationId,
	TSTemplateRelationId,		  TypeRelationId,
};

static bool
is_known_catalog(Oid catalog)
{
	for (size_t i = 0; i < lengthof(catalogs); i++)
	{
		if (catalogs[i] == catalog)
			return true;
	}
	return false;
}

static bool
exists(const ObjectAddress *object)
{
	CatalogScan scan = scan_open(object->classId, get_object_oid_index(object->classId),
								 get_object_attnum_oid(object->classId), object->objectId);
	bool found = scan_next(&scan) != NULL;

	scan_close(&scan);
	return found;
}

static bool
is_table(const ObjectAddress *object)
{
	char kind = object->classId == RelationRelationId ? get_rel_relkind(object->objectId) : '\0';

	return kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE;
}

static void
write_record(Output *output, const ObjectAddress *object, CommandTag tag)
{
	char *identity;
	char *type;
	Json json;

	if (!exists(object) || is_table(object))
		return;
	identity = getObjectIdentity(object, true);
	type = getObjectTypeDescription(object, true);
	if (identity == NULL)
		return;

	json = output_open_json(output, "ddl");
	json_string(&json, "tag", GetCommandTagName(tag));
	json_string(&json, "object_type", type);
	json_string(&json, "identity", identity);
	json_verbatim(&json, "changes", "[]");
	output_close_json(output, &json);
}

void
objects_report(History *history, const Hint *hint)
{
	ObjectAddress object = {.classId = hint->catalog, .objectId = hint->oid};
	View *view = history->view;

	if (!is_known_catalog(hint->catalog))
		return;

	if (hint->kind == HINT_OBJECT)
	{
		history->alters |= strncmp(GetCommandTagName(hint->tag), "ALTER", strlen("ALTER")) == 0;
		write_record(history->output, &object, hint->tag);
	}
	else if (!exists(&object))
	{
		view_travel(view, history->statement_start, NIL);
		write_record(history->output, &object, hint->tag);
		view_travel(view, view->present, NIL);
	}
}
