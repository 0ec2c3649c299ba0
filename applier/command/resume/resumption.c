#include "command/resume/resumption.h"

bool
resumption_covers(const Resumption *asked, const Pending *pending)
{
	return (!asked->table || text_equal(pending->topic.table, asked->table)) &&
		   (!asked->column || text_equal(pending->topic.column, asked->column));
}

void
resumption_note(const Resuming *resuming, const char *event, const char *table, const char *what)
{
	const Pause *pause = resuming->pause;
	const char *lsn = pause->committed ? position_print(resuming->state, pause->position) : NULL;

	decision_add_note(resuming->decision, (DecisionNote){event, table, what, lsn});
}
