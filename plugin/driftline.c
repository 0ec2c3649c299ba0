/*
 * The output plugin's callbacks.
 *
 *	  capture/	 event triggers, which leave hints in the WAL
 *	  schema/	 finds what a transaction did to tables, and writes the "ddl" records
 *	  stream/	 options, rows and the two formats
 *	  describe/	 reads a table's description from the catalog
 *	  base/		 JSON, encodings, settings and server versions
 *
 * Decoding is repeated until the reader confirms it, so an error that depends on what is in the WAL
 * would stop the slot for good.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/settings.h"
#include "base/utf8.h"
#include "schema/look.h"
#include "schema/objects.h"
#include "schema/suspects.h"
#include "stream/row.h"
#include "stream/truncate.h"

PG_MODULE_MAGIC;

#define CHANGES_PER_PROGRESS_REPORT 100

typedef struct Decoder
{
	Options options;
	int settings;
	Output *output;
	Tables *tables;
	View view;
	History history;
	MemoryContext transaction_context;
	MemoryContext callback_context;
	MemoryContext caller_context;
	uint32 changes;
} Decoder;

/* Patterns may need converting, and a walsender has no transaction in which to find out how. */
static Options
read_options(LogicalDecodingContext *ctx)
{
	bool own_transaction = !IsTransactionState();
	Options options;

	if (own_transaction)
		StartTransactionCommand();
	MemoryContextSwitchTo(ctx->context);
	utf8_prepare();
	options = options_parse(ctx->output_plugin_options);
	if (own_transaction)
		CommitTransactionCommand();
	MemoryContextSwitchTo(ctx->context);
	return options;
}

static Decoder *
create_decoder(LogicalDecodingContext *ctx)
{
	MemoryContext caller = MemoryContextSwitchTo(ctx->context);
	Decoder *decoder = palloc0(sizeof(Decoder));

	decoder->settings = settings_pin();
	decoder->options = read_options(ctx);
	decoder->output = output_create(ctx, &decoder->options, IsTransactionState());
	decoder->tables = tables_create(decoder->output);
	decoder->transaction_context =
		AllocSetContextCreate(ctx->context, "driftline transaction", ALLOCSET_DEFAULT_SIZES);
	decoder->callback_context =
		AllocSetContextCreate(ctx->context, "driftline callback", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(caller);
	return decoder;
}

static void
on_startup(LogicalDecodingContext *ctx, OutputPluginOptions *plugin, bool is_init)
{
	Decoder *decoder;

	/* Creating a slot sends nothing, and reading the catalog now could spoil its snapshot. */
	if (is_init)
	{
		trail_start(ctx->slot);
		return;
	}

	ctx->output_plugin_private = decoder = create_decoder(ctx);
	plugin->receive_rewrites = true;
	plugin->output_type =
		decoder->options.compact ? OUTPUT_PLUGIN_BINARY_OUTPUT : OUTPUT_PLUGIN_TEXTUAL_OUTPUT;
}

static void
on_shutdown(LogicalDecodingContext *ctx)
{
	Decoder *decoder = ctx->output_plugin_private;

	if (decoder == NULL)
		return;
	output_close(decoder->output);
	settings_restore(decoder->settings);
}

/* "message_end" is valid if the callback is for a message. */
static Decoder *
enter_callback(LogicalDecodingContext *ctx, XLogRecPtr message_end)
{
	Decoder *decoder = ctx->output_plugin_private;

	decoder->caller_context = MemoryContextSwitchTo(decoder->callback_context);
	view_enter(&decoder->view, message_end);
	return decoder;
}

static void
leave_callback(Decoder *decoder)
{
	view_leave(&decoder->view);
	MemoryContextSwitchTo(decoder->caller_context);
	MemoryContextReset(decoder->callback_context);
}

static void
on_begin(LogicalDecodingContext *ctx, ReorderBufferTXN *txn)
{
	Decoder *decoder = ctx->output_plugin_private;
	MemoryContext caller = MemoryContextSwitchTo(decoder->transaction_context);

	decoder->history = (History){
		.context = decoder->transaction_context,
		.output = decoder->output,
		.tables = decoder->tables,
		.view = &decoder->view,
	};
	view_begin(&decoder->view, ctx, txn);
	output_begin(decoder->output, txn);
	if (rbtxn_has_catalog_changes(txn))
		suspects_watch();
	MemoryContextSwitchTo(caller);
}

static void
write_row(Decoder *decoder, Oid origin, Relation relation, ReorderBufferChange *change)
{
	Source *source = tables_find_source(decoder->tables, origin);
	Row row;

	if (source == NULL)
		return;
	tables_announce(decoder->tables, source->table);
	row = row_read(source, relation, change);
	row_write(decoder->output, &row);
}

static void
on_change(LogicalDecodingContext *ctx, ReorderBufferTXN *txn, Relation relation,
		  ReorderBufferChange *change)
{
	Decoder *decoder = enter_callback(ctx, InvalidXLogRecPtr);

	if (!OidIsValid(relation->rd_rel->relrewrite))
	{
		look_before_rows(&decoder->history, RelationGetRelid(relation));
		write_row(decoder, RelationGetRelid(relation), relation, change);
	}
	else if (look_before_rewrite_row(&decoder->history, relation))
		write_row(decoder, relation->rd_rel->relrewrite, relation, change);
	leave_callback(decoder);

	/* A long run of unselected rows must not look like a dead connection. */
	if (!SERVER_REPORTS_PROGRESS && ++decoder->changes % CHANGES_PER_PROGRESS_REPORT == 0)
		compat_update_progress(ctx, false);
}

static void
on_truncate(LogicalDecodingContext *ctx, ReorderBufferTXN *txn, int count, Relation relations[],
			ReorderBufferChange *change)
{
	Decoder *decoder = enter_callback(ctx, InvalidXLogRecPtr);

	for (int i = 0; i < count; i++)
		look_before_rows(&decoder->history, RelationGetRelid(relations[i]));
	truncate_write(decoder->output, decoder->tables, relations, count);
	leave_callback(decoder);
}

static void
follow_hint(History *history, const Hint *hint)
{
	switch (hint->kind)
	{
		case HINT_LOOK:
			look_after_statement(history);
			history_end_statement(history);
			break;
		case HINT_MEMBER:
			if (hint->catalog == RelationRelationId || hint->catalog == TypeRelationId)
				suspects_add(hint->catalog, hint->oid);
			break;
		case HINT_OBJECT:
		case HINT_DROPPED:
			objects_report(history, hint);
			break;
		case HINT_REWRITE:
			history_add_hint(history, hint);
			break;
	}
}

static void
on_message(LogicalDecodingContext *ctx, ReorderBufferTXN *txn, XLogRecPtr lsn, bool transactional,
		   const char *prefix, Size size, const char *message)
{
	Decoder *decoder;
	Hint hint;

	if (!transactional || !rbtxn_has_catalog_changes(txn) || strcmp(prefix, HINT_PREFIX) != 0)
		return;

	decoder = enter_callback(ctx, lsn);
	if (hint_parse(message, size, &hint))
		follow_hint(&decoder->history, &hint);
	leave_callback(decoder);
}

static void
on_commit(LogicalDecodingContext *ctx, ReorderBufferTXN *txn, XLogRecPtr lsn)
{
	Decoder *decoder = enter_callback(ctx, InvalidXLogRecPtr);

	look_after_statement(&decoder->history);
	output_commit(decoder->output, txn);
	leave_callback(decoder);
	MemoryContextReset(decoder->transaction_context);
}

void
_PG_output_plugin_init(OutputPluginCallbacks *callbacks)
{
	callbacks->startup_cb = on_startup;
	callbacks->shutdown_cb = on_shutdown;
	callbacks->begin_cb = on_begin;
	callbacks->change_cb = on_change;
	callbacks->truncate_cb = on_truncate;
	callbacks->message_cb = on_message;
	callbacks->commit_cb = on_commit;
}
