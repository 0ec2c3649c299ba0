#include "engine/pause/approval.h"

#include "base/clock.h"
#include "base/log.h"

/* How far ahead an approval that discards data may expire. */
#define LONGEST_LIFE_DAYS 90
#define DAY_US (INT64_C(24) * 3600 * 1000000)

static bool
agrees(const json_t *approval, const char *key, const char *text)
{
	return document_text(approval, key) == NULL || document_is(approval, key, text);
}

/* The option that the approval gives for the change, or OPTION_UNSET. */
static Option
option_for(Approving approving, const json_t *approval, const Pending *pending)
{
	const char *expires = document_text(approval, "expires");
	Event event;
	Option option;

	if (json_object_get(approving.spent, document_text(approval, "id")) ||
		(expires && strncmp(approving.time, expires, strlen(expires)) > 0) ||
		!agrees(approval, "target", approving.target) ||
		!event_parse(document_text(approval, "event"), &event) ||
		!agrees(approval, "table", pending->topic.table) ||
		!agrees(approval, "column", pending->topic.column) ||
		!option_parse(document_text(approval, "option"), &option))
		return OPTION_UNSET;
	return pending_offers(pending, event, option) ? option : OPTION_UNSET;
}

static bool
is_listed(const json_t *approvals, const char *id)
{
	for (size_t i = 0; i < json_array_size(approvals); i++)
		if (document_is(json_array_get(approvals, i), "id", id))
			return true;
	return false;
}

/* A file that is renamed gives its entries new ids. */
static bool
was_spent_under_another_name(Approving approving, const json_t *approval)
{
	static const char *const keys[] = {"event", "table", "column", "option", "expires"};
	const char *id;
	json_t *spent;

	json_object_foreach((json_t *) approving.spent, id, spent)
	{
		bool is_same = true;

		for (size_t i = 0; i < LENGTH_OF(keys); i++)
			is_same &= document_is(spent, keys[i], document_text(approval, keys[i]));
		if (is_same && !is_listed(approving.approvals, id))
			return true;
	}
	return false;
}

/*
 * An unused approval would also answer a later change that nobody has reviewed. So one that
 * discards data must expire soon.
 */
static bool
ends_soon(const json_t *approval)
{
	const char *expires = document_text(approval, "expires");
	char *limit = clock_format(NULL, clock_now() + LONGEST_LIFE_DAYS * DAY_US);
	bool is_soon = expires && strcmp(expires, limit) < 0;

	talloc_free(limit);
	return is_soon;
}

static void
explain_disuse(const void *ctx, Pending *pending, const json_t *approval)
{
	const char *hint = pending->hint;
	char *why = text_format(
		NULL,
		"The approval in %s is not used: one that discards data needs \"expires\", with a date "
		"at most %d days ahead.",
		document_text(approval, "file"), LONGEST_LIFE_DAYS);

	if (!hint || !strstr(hint, why))
	{
		log_warning(
			"the approval of %s=%s for \"%s\" in %s needs \"expires\", at most %d days ahead",
			document_text(approval, "event"), document_text(approval, "option"),
			document_text(approval, "table"), document_text(approval, "file"), LONGEST_LIFE_DAYS);
		pending->hint = hint ? text_format(ctx, "%s %s", hint, why) : text_copy(ctx, why);
	}
	talloc_free(why);
}

static bool
may_use(const void *ctx, Approving approving, const json_t *approval, Pending *pending)
{
	const PendingOption *option =
		pending_find_option(pending, option_for(approving, approval, pending));

	if (option == NULL || option->discards == NULL)
		return true;
	if (ends_soon(approval))
		return !was_spent_under_another_name(approving, approval);
	explain_disuse(ctx, pending, approval);
	return false;
}

/* Finds the narrowest approval that answers the change, and of those the first. */
static json_t *
find_approval(const void *ctx, Approving approving, Pending *pending)
{
	json_t *found = NULL;
	int best = -1;

	for (size_t i = 0; i < json_array_size(approving.approvals); i++)
	{
		json_t *approval = json_array_get(approving.approvals, i);
		int rank = 2 * (document_text(approval, "column") != NULL) +
				   (document_text(approval, "target") != NULL);

		if (rank > best && option_for(approving, approval, pending) &&
			may_use(ctx, approving, approval, pending))
		{
			found = approval;
			best = rank;
		}
	}
	return found;
}

json_t *
approval_answer(const void *ctx, Approving approving, Pending *pending, int npending,
				Decision *decision)
{
	json_t *used = json_object();

	for (int i = 0; i < npending; i++)
	{
		Pending *change = &pending[i];
		json_t *approval =
			pending_answer(change, decision) ? NULL : find_approval(ctx, approving, change);
		Topic topic = {.table = change->topic.table, .column = change->topic.column};

		if (approval == NULL || !event_parse(document_text(approval, "event"), &topic.event))
			continue;
		decision_add(decision, topic, option_for(approving, approval, change), false)->by =
			text_format(decision, "approval in %s", document_text(approval, "file"));
		json_object_set(used, document_text(approval, "id"), approval);
	}
	return used;
}

const json_t *
approval_read(const void *ctx, const Pipeline *pipeline, Error *logged)
{
	json_t *approvals = document_array(ctx);
	Error error;

	if (pipeline->read_approvals(pipeline->scope.config, approvals, &error))
		logged->message[0] = '\0';
	else if (!text_equal(logged->message, error.message))
	{
		log_error_as_warning(&error);
		*logged = error;
	}
	return approvals;
}
