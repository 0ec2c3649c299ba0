/*
 * The output plugin's callbacks.
 *
 *	  capture/	 event triggers, which leave hints in the WAL
 *	  streaming/ sends large transactions before they commit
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
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/settings.h"
#include "base/utf8.h"
#include "schema/look.h"
#include "schema/objects.h"
#include "schema/suspects.h"
#include "stream/row.h"
#include "stream/truncate.h"
#include "streaming/in_progress.h"
#include "streaming/retreat.h"

PG_MODULE_MAGIC;

#define CHANGES_PER_PROGRESS_REPORT 100

typedef struct Decoder
{
	Options options;
	int settings;
	Output *output;
	Tables *tables;
	View view;
	History whole;	  /* of a transaction that is decoded at its commit */
	History *history; /* that one, or a streamed transaction's during its block */
	dlist_head in_progress;
	Retreat retreat;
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
	dlist_init(&decoder->in_progress);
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

	ctx->streaming = false;

	/* Creating a slot sends nothing, and reading the catalog now could spoil its snapshot. */
	if (is_init)
	{
		trail_start(ctx->slot);
		return;
	}

	ctx->output_plugin_private = decoder = create_decoder(ctx);
	if (decoder->options.streaming)
		retreat_start(&decoder->retreat, ctx);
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
	view_enter(decoder->history->view, message_end);
	return decoder;
}

static void
leave_callback(Decoder *decoder)
{
	view_leave(decoder->history->view);
	MemoryContextSwitchTo(decoder->caller_context);
	MemoryContextReset(decoder->callback_context);
}

static void
on_begin(LogicalDecodingContext *ctx, ReorderBufferTXN *txn)
{
	Decoder *decoder = ctx->output_plugin_private;
	MemoryContext caller = MemoryContextSwitchTo(decoder->transaction_context);

	decoder->history = &decoder->whole;
	decoder->whole = (History){
		.context = decoder->transaction_context,
		.output = decoder->output,
		.tables = decoder->tables,
		.view = &decoder->view,
	};
	view_begin(&decoder->view, ctx, txn);
	output_begin(decoder->output, txn);
	if (rbtxn_has_catalog_changes(txn))
		suspects_watch(suspects_create());
	MemoryContextSwitchTo(caller);
}

static void
write_row(History *history, Oid origin, Relation relation, ReorderBufferChange *change)
{
	Source *source = tables_find_source(history->tables, origin);
	Row row;

	if (source == NULL)
		return;
	tables_announce(history->tables, source->table);
	row = row_read(source, relation, change);
	row_write(history->output, &row);
}

/* A long run of rows that are not sent must not look like a dead connection. */
static void
report_progress(LogicalDecodingContext *ctx)
{
	Decoder *decoder = ctx->output_plugin_private;

	if (!SERVER_REPORTS_PROGRESS && ++decoder->changes % CHANGES_PER_PROGRESS_REPORT == 0)
		compat_update_progress(ctx, false);
}

static void
on_change(LogicalDecodingContext *ctx, ReorderBufferTXN *txn, Relation relation,
		  ReorderBufferChange *change)
{
	Decoder *decoder = enter_callback(ctx, InvalidXLogRecPtr);

	if (!OidIsValid(relation->rd_rel->relrewrite))
	{
		look_before_rows(decoder->history, RelationGetRelid(relation));
		write_row(decoder->history, RelationGetRelid(relation), relation, change);
	}
	else if (look_before_rewrite_row(decoder->history, relation))
		write_row(decoder->history, relation->rd_rel->relrewrite, relation, change);
	leave_callback(decoder);
	report_progress(ctx);
}

static void
on_truncate(LogicalDecodingContext *ctx, ReorderBufferTXN *txn, int count, Relation relations[],
			ReorderBufferChange *change)
{
	Decoder *decoder = enter_callback(ctx, InvalidXLogRecPtr);

	for (int i = 0; i < count; i++)
		look_before_rows(decoder->history, RelationGetRelid(relations[i]));
	truncate_write(decoder->output, decoder->history->tables, relations, count);
	leave_callback(decoder);
}

static void
follow_hint(History *history, const Hint *hint)
{
	history->steps++;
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
		follow_hint(decoder->history, &hint);
	leave_callback(decoder);
}

static void
on_commit(LogicalDecodingContext *ctx, ReorderBufferTXN *txn, XLogRecPtr lsn)
{
	Decoder *decoder = enter_callback(ctx, InvalidXLogRecPtr);

	look_after_statement(decoder->history);
	output_commit(decoder->output, txn);
	leave_callback(decoder);
	in_progress_check_against(&decoder->in_progress, decoder->history);
	MemoryContextReset(decoder->transaction_context);
	retreat_follow(&decoder->retreat, ctx);
}

static void
on_stream_start(LogicalDecodingContext *ctx, ReorderBufferTXN *txn)
{
	Decoder *decoder = ctx->output_plugin_private;

	if (txn->output_plugin_private == NULL)
		txn->output_plugin_private = in_progress_create(&decoder->in_progress, decoder->output);
	decoder->history = in_progress_open_block(txn->output_plugin_private, txn);
}

static void
on_stream_change(LogicalDecodingContext *ctx, ReorderBufferTXN *txn, Relation relation,
				 ReorderBufferChange *change)
{
	if (in_progress_admit(txn->output_plugin_private, change->txn, change->lsn))
		on_change(ctx, txn, relation, change);
	else
		report_progress(ctx);
}

static void
on_stream_truncate(LogicalDecodingContext *ctx, ReorderBufferTXN *txn, int count,
				   Relation relations[], ReorderBufferChange *change)
{
	if (in_progress_admit(txn->output_plugin_private, change->txn, change->lsn))
		on_truncate(ctx, txn, count, relations, change);
}

static void
on_stream_message(LogicalDecodingContext *ctx, ReorderBufferTXN *txn, XLogRecPtr lsn,
				  bool transactional, const char *prefix, Size size, const char *message)
{
	if (in_progress_admit(txn->output_plugin_private, txn, lsn))
		on_message(ctx, txn, lsn, transactional, prefix, size, message);
}

static void
on_stream_stop(LogicalDecodingContext *ctx, ReorderBufferTXN *txn)
{
	InProgress *transaction = txn->output_plugin_private;

	/* The server has torn the snapshot down if an abort has cut the block short. */
	if (!HistoricSnapshotActive())
		in_progress_break_block(transaction);
	else if (in_progress_admit(transaction, txn, ctx->write_location))
	{
		Decoder *decoder = enter_callback(ctx, InvalidXLogRecPtr);

		/* The callback for the commit cannot read the catalog, so its work is done here. */
		if (decoder->history->view->has_end)
		{
			look_after_statement(decoder->history);
			history_check_presumed(decoder->history);
		}
		leave_callback(decoder);
	}
	in_progress_close_block(transaction, txn);
}

static void
on_stream_commit(LogicalDecodingContext *ctx, ReorderBufferTXN *txn, XLogRecPtr lsn)
{
	Decoder *decoder = ctx->output_plugin_private;

	in_progress_commit(txn->output_plugin_private, txn, &decoder->in_progress);
	if (rbtxn_has_catalog_changes(txn))
		tables_forget_all(decoder->tables);
}

/* The server does not report every subtransaction, so in_progress.c finds those by itself. */
static void
on_stream_abort(LogicalDecodingContext *ctx, ReorderBufferTXN *txn, XLogRecPtr lsn)
{
	if (txn->toptxn == NULL && txn->output_plugin_private != NULL)
		in_progress_abort(txn->output_plugin_private, txn);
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
	callbacks->stream_start_cb = on_stream_start;
	callbacks->stream_change_cb = on_stream_change;
	callbacks->stream_truncate_cb = on_stream_truncate;
	callbacks->stream_message_cb = on_stream_message;
	callbacks->stream_stop_cb = on_stream_stop;
	callbacks->stream_commit_cb = on_stream_commit;
	callbacks->stream_abort_cb = on_stream_abort;
}
