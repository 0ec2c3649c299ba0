/* For "check": the rights that the principal needs, and the commands that grant those it lacks. */
#include <strings.h>

#include "drivers/kafka/probe.h"
#include "model/problem.h"

/* The brokers create it when a transactional id is first looked up. */
#define TRANSACTION_LOG "__transaction_state"

/* Stands for the tables that the source gets later. */
#define LATER_TABLE "driftline_later_table"

/* As kafka-acls has them. */
static const char *const right_names[RIGHTS] = {"Describe",		   "Read",		  "Write", "Create",
												"DescribeConfigs", "AlterConfigs"};

typedef struct TopicUse
{
	TopicProbe probe;
	const char *label;
	bool is_table;
	Severity needs[RIGHTS]; /* SEVERITY_NOTE if "run" does without it */
} TopicUse;

typedef struct Access
{
	Kafka *kafka;
	json_t *problems;
	const char *principal; /* NULL if the URL does not show it */
	TopicProbe *topics;	   /* each is a TopicUse */
} Access;

static const char *
setting_of(const KafkaUrl *url, const char *name, const char *otherwise)
{
	for (int i = url->names.count - 1; i >= 0; i--)
		if (text_equal(url->names.items[i], name))
			return url->values.items[i];
	return otherwise;
}

static const char *
principal_of(const void *ctx, const KafkaUrl *url)
{
	const char *protocol = setting_of(url, "security.protocol", "plaintext");
	const char *user = setting_of(url, "sasl.username", NULL);

	if (strcasecmp(protocol, "plaintext") == 0)
		return "User:ANONYMOUS";
	return user && strcasecmp(protocol, "ssl") != 0 ? text_format(ctx, "User:%s", user) : NULL;
}

static TopicUse *
add_topic(Access *access, const char *name, Severity need)
{
	TopicProbe *known;

	HASH_FIND_STR(access->topics, name, known);
	if (known)
		return (TopicUse *) known;

	TopicUse *use = NEW(access, TopicUse);
	TopicProbe *probe = &use->probe;

	probe->name = name;
	use->label = text_format(use, "topic \"%s\"", name);
	for (Right right = 0; right < RIGHTS; right++)
		use->needs[right] = need;
	HASH_ADD_KEYPTR(hh, access->topics, name, strlen(name), probe);
	return use;
}

static int
access_free(Access *access)
{
	HASH_CLEAR(hh, access->topics);
	return 0;
}

static Access *
access_new(Kafka *kafka, json_t *problems)
{
	Access *access = NEW(kafka, Access);

	*access = (Access){kafka, problems, principal_of(access, &kafka->url)};
	talloc_set_destructor(access, access_free);
	add_topic(access, kafka->state_topic, SEVERITY_ERROR);
	return access;
}

static json_t *
add_lack(const Access *access, Severity severity, const TextList *rights, const char *label)
{
	TextList others = *rights;

	others.count--;
	return problem_add(access->problems, severity, "%s lacks %s%s%s on %s",
					   access->principal ? access->principal : "the principal",
					   text_list_join(access, &others, ", "), others.count ? " and " : "",
					   rights->items[others.count], label);
}

static void
set_cure(const Access *access, json_t *problem, const TextList *rights, const char *resource)
{
	problem_hint(problem,
				 "As an administrator, run: kafka-acls.sh --bootstrap-server %s --add "
				 "--allow-principal %s --operation %s %s",
				 text_shell_word(access, access->kafka->url.brokers.items[0]),
				 text_shell_word(access, access->principal ? access->principal : "User:NAME"),
				 text_list_join(access, rights, " --operation "), resource);
}

static Severity
need_of(const TopicUse *use, Right right)
{
	/* The topic may exist, and be hidden from us. */
	if (right == RIGHT_CREATE && use->probe.presence == PRESENCE_UNKNOWN &&
		use->needs[right] == SEVERITY_ERROR)
		return SEVERITY_WARNING;
	return use->needs[right];
}

/* Either Read or Write would have brought Describe with it. */
static bool
lacks(const TopicProbe *topic, Right right)
{
	bool is_implied = right == RIGHT_READ || right == RIGHT_WRITE;

	return topic->answers[right] == ANSWER_REFUSED ||
		   (is_implied && topic->answers[RIGHT_DESCRIBE] == ANSWER_REFUSED);
}

static void
report_topic(const Access *access, const TopicUse *use, Severity severity)
{
	const TopicProbe *topic = &use->probe;
	TextList rights = {0};

	for (Right right = 0; right < RIGHTS; right++)
		if (lacks(topic, right) && need_of(use, right) == severity)
			text_list_add(access, &rights, right_names[right]);
	if (rights.count == 0)
		return;

	json_t *problem = add_lack(access, severity, &rights, use->label);

	if (severity == SEVERITY_NOTE)
		document_set_text(problem, "detail", "As things stand, \"run\" does without that.");
	else if (severity != use->needs[RIGHT_CREATE])
		document_set_text(problem, "detail", "That matters only if the topic does not exist yet.");
	else if (lacks(topic, RIGHT_ALTER_CONFIGS))
		document_set_text(problem, "detail",
						  "The topic inherits a limit on its retention, which \"run\" would lift.");
	set_cure(access, problem, &rights,
			 use->is_table ? text_format(access, "--topic %s. --resource-pattern-type prefixed",
										 access->kafka->url.prefix)
						   : text_format(access, "--topic %s", topic->name));
}

static const char *
why_untested(const Access *access, const TopicProbe *topic, Right right)
{
	if ((right == RIGHT_READ || right == RIGHT_WRITE) && topic->presence == PRESENCE_MISSING)
		return "Kafka tells only once a topic exists.";
	if (right == RIGHT_WRITE && topic != access->topics &&
		access->topics->answers[RIGHT_WRITE] != ANSWER_GRANTED)
		return "That test is safe only once it has passed on the state topic.";
	return "The brokers gave no clear answer.";
}

static bool
is_untested(const TopicUse *use, Right right)
{
	const TopicProbe *topic = &use->probe;

	if ((right == RIGHT_CREATE && topic->presence == PRESENCE_EXISTS) ||
		(right == RIGHT_ALTER_CONFIGS && !topic->own_settings))
		return false;
	return use->needs[right] == SEVERITY_ERROR && topic->answers[right] == ANSWER_NONE &&
		   !lacks(topic, right);
}

/* One note for each right and reason, however many topics it is about. */
static void
note_untested(const Access *access, Right right)
{
	json_t *by_reason = document_object(access);
	const char *reason;
	json_t *names;

	for (const TopicProbe *topic = access->topics; topic; topic = topic->hh.next)
		if (is_untested((const TopicUse *) topic, right))
			document_append(by_reason, why_untested(access, topic, right),
							json_string(topic->name));
	json_object_foreach(by_reason, reason, names)
	{
		size_t more = json_array_size(names) - 1;

		document_set_text(problem_add(access->problems, SEVERITY_NOTE,
									  "the right %s was not tested on topic \"%s\"%s",
									  right_names[right],
									  json_string_value(json_array_get(names, 0)),
									  more ? text_format(access, " and %zu more", more) : ""),
						  "detail", reason);
	}
}

/* Returns why the id must be left alone, or NULL. */
static const char *
obstacle_to_probe(Kafka *kafka)
{
	SourceLock *lock = kafka->target.source_lock;
	bool is_held;
	int partitions;
	Error error;

	if (!lock || !lock->is_held(lock, &is_held, &error))
		return "The source cannot say whether driftline is running, and using that id.";
	if (is_held)
		return "driftline is running, and using that id.";
	if (kafka_count_partitions(kafka, TRANSACTION_LOG, &partitions, &error) && partitions == 0)
		return "That would have the brokers create their log of transactions.";
	return NULL;
}

static bool
check_transactional_id(const Access *access, Error *error)
{
	Kafka *kafka = access->kafka;
	const char *label = text_format(access, "transactional id \"%s\"", kafka->state_topic);
	const char *obstacle = obstacle_to_probe(kafka);
	Answer answer = ANSWER_NONE;
	TextList rights = {0};

	if (!obstacle && !probe_transactional_id(kafka, &answer, error))
		return false;
	text_list_add(access, &rights, right_names[RIGHT_WRITE]);
	if (answer == ANSWER_REFUSED)
		set_cure(access, add_lack(access, SEVERITY_ERROR, &rights, label), &rights,
				 text_format(access, "--transactional-id %s", kafka->state_topic));
	else if (answer == ANSWER_NONE)
		document_set_text(problem_add(access->problems, SEVERITY_NOTE,
									  "the right Write was not tested on %s", label),
						  "detail", obstacle ? obstacle : "The brokers gave no clear answer.");
	return true;
}

static bool
check(const Access *access, Error *error)
{
	if (!probe_topics(access->kafka, access->topics, error))
		return false;
	for (const TopicProbe *topic = access->topics; topic; topic = topic->hh.next)
		for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTE; severity--)
			report_topic(access, (const TopicUse *) topic, (Severity) severity);
	for (Right right = 0; right < RIGHTS; right++)
		note_untested(access, right);
	return check_transactional_id(access, error);
}

bool
kafka_check_access(Kafka *kafka, const TextList *topics, json_t *problems, Error *error)
{
	SCOPED Access *access = access_new(kafka, problems);

	for (int i = 0; i < topics->count; i++)
		add_topic(access, topics->items[i], SEVERITY_ERROR);
	return check(access, error);
}

/* "run" reads such a topic only before its first use, to see whether it has other records. */
static TopicUse *
add_events(Access *access, const char *name, Severity need, bool is_new)
{
	TopicUse *use = add_topic(access, name, need);

	use->probe.must_keep_records = !access->kafka->url.lets_expire;
	if (!is_new)
		use->needs[RIGHT_READ] = SEVERITY_NOTE;
	if (!use->probe.must_keep_records)
		use->needs[RIGHT_DESCRIBE_CONFIGS] = SEVERITY_NOTE;
	return use;
}

static TopicUse *
add_table(Access *access, const TargetTable *table, Severity need, bool is_new)
{
	TopicUse *use =
		add_events(access, kafka_topic_name(access, access->kafka, table), need, is_new);

	use->is_table = true;
	return use;
}

bool
kafka_preflight(Target *target, const Uses *uses, json_t *problems, Error *error)
{
	Kafka *kafka = (Kafka *) target;

	/* That has been reported, and another try would only double the wait. */
	if (kafka->is_unreachable || kafka->is_silent)
		return true;

	SCOPED Access *access = access_new(kafka, problems);

	add_events(access, kafka->url.prefix, SEVERITY_ERROR, false);
	for (int i = 0; i < uses->count; i++)
		add_table(access, uses->tables[i].table, SEVERITY_ERROR, uses->tables[i].is_new);
	if (uses->creates && uses->count > 0)
		add_table(access, table_new(access, uses->tables[0].table->schema, LATER_TABLE),
				  SEVERITY_WARNING, true)
			->label = "the topics of tables that the source gets later";
	return check(access, error);
}
