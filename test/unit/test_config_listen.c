/* The forms of "listen". */
#include "config_fixture.h"
#include "web/access.h"

static void
test_addresses(void **state)
{
	static const struct
	{
		const char *text;
		const char *host;
		int port;
	} cases[] = {
		{"8432", "127.0.0.1", 8432},
		{":8432", "127.0.0.1", 8432},
		{"'0'", "127.0.0.1", 0},
		{"localhost:65535", "localhost", 65535},
		{"0.0.0.0:80", "0.0.0.0", 80},
		{"'*:80'", "0.0.0.0", 80},
		{"'[::1]:8432'", "::1", 8432},
		{"http://db-1.internal:8432/", "db-1.internal", 8432},
		{"{address: 8432}", "127.0.0.1", 8432},
	};

	(void) state;
	assert_null(read_config(MINIMAL)->listen);
	for (size_t i = 0; i < LENGTH_OF(cases); i++)
	{
		const Listen *listen =
			read_config(text_format(ctx, MINIMAL "listen: %s", cases[i].text))->listen;

		assert_string_equal(listen->host, cases[i].host);
		assert_int_equal(listen->port, cases[i].port);
		assert_null(listen->token);
	}
}

static void
test_mistakes(void **state)
{
	static const char *const cases[][2] = {
		{"", "no value"},
		{"localhost", "HOST:PORT"},
		{"true", "HOST:PORT"},
		{"65536", "65535"},
		{"-1", "HOST:PORT"},
		{"4294976483", "HOST:PORT"},
		{"'::1:8432'", "HOST:PORT"},
		{"'[nowhere]:8432'", "HOST:PORT"},
		{"https://localhost:8432", "HOST:PORT"},
		{"localhost:8432/metrics", "HOST:PORT"},
		{"http://me:hunter2@localhost:8432", "HOST:PORT"},
		{"[8432]", "list"},
		{"{token: hunter2-hunter2-hunter2}", "address"},
		{"{address: 8432, token: hunter2}", "16 or more"},
		{"{address: 8432, token: hunter2 hunter2 hunter2}", "no spaces"},
		{"{address: 8432, token: ''}", "token"},
		{"{address: 8432, certificate: a.pem}", "go together"},
		{"{address: 8432, key: a.pem}", "go together"},
		{"{address: 8432, certificate: a.pem, key: a.pem, plain_http: true}", "only HTTPS"},
		{"{address: 8432, plain_http: maybe}", "true or false"},
	};

	(void) state;
	for (size_t i = 0; i < LENGTH_OF(cases); i++)
	{
		const char *text = text_format(ctx, MINIMAL "listen: %s", cases[i][0]);

		if (try_bytes(text, strlen(text)) || error.kind != ERROR_USAGE ||
			!text_starts_with(error.message, "shop.yaml:7: ") ||
			!strstr(error.message, cases[i][1]) || strstr(error.message, "hunter2"))
			fail_msg("%s, for %s", error.message, cases[i][0]);
	}
}

static void
test_off_loopback_the_console_needs_tls_or_leave(void **state)
{
	static const struct
	{
		const char *keys;
		bool is_loopback;
		bool has_console;
	} cases[] = {
		{"", true, true},
		{"", false, false},
		{"plain_http: false", false, false},
		{"plain_http: true", false, true},
		{"certificate: a.pem, key: a.pem", false, true},
	};

	(void) state;
	for (size_t i = 0; i < LENGTH_OF(cases); i++)
	{
		const Config *config = read_config(text_format(
			ctx, MINIMAL "listen: {address: 1, token: 0123456789abcdef, %s}", cases[i].keys));
		const Http http = {1, cases[i].is_loopback};

		assert_int_equal(access_has_console(access_new(ctx, config->listen, &http, &error)),
						 cases[i].has_console);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_addresses),
		cmocka_unit_test(test_mistakes),
		cmocka_unit_test(test_off_loopback_the_console_needs_tls_or_leave),
	};

	return cmocka_run_group_tests_name("listen", tests, enter_folder, remove_folder);
}
