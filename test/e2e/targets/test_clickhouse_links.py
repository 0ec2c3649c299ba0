"""Reaching ClickHouse: TLS, logins, and servers that would not hold what they are sent."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit

import pytest

from harness.clickhouse import PASSWORD, ClickHouseError
from harness.cluster import HOST
from harness.pipeline import FAILED, PAUSED, USAGE

pytestmark = pytest.mark.parametrize("engine", ["clickhouse"])

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')"


@pytest.fixture
def server(server_of, engine):
    return server_of(engine)


def point(pipeline, url):
    pipeline.config["targets"]["main"]["url"] = url


@pytest.fixture
def relay(server, target, pipeline, cleanup):
    """relay(answer): puts a server in between, whose answer(sql) is a reply of its own or None."""

    def start(answer):
        paths = []

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                parameters = dict(parse_qsl(urlsplit(self.path).query))
                paths.append(self.path)
                try:
                    sql = parameters.get("query") or body.decode()
                    status, reply = 200, answer(sql) or target.post(body, **parameters)
                except ClickHouseError as error:
                    status, reply = 500, str(error).encode()
                self.send_response(status)
                self.end_headers()
                self.wfile.write(reply)

        between = cleanup.enter_context(ThreadingHTTPServer((HOST, 0), Handler))
        threading.Thread(target=between.serve_forever, daemon=True).start()
        cleanup.callback(between.shutdown)
        point(pipeline, server.url(target.name, between.server_port))
        return paths

    return start


def test_tls_is_the_default_and_is_verified(source, target, pipeline, server):
    source.execute(TABLE)
    point(pipeline, server.url(target.name, server.tls_port, "interval=0"))
    assert "could not trust the certificate" in pipeline.catch_up(expect=FAILED).stderr

    trusting = server.url(target.name, server.tls_port, f"cacert={server.certificate}")
    point(pipeline, trusting.replace(HOST, "localhost"))
    assert "could not trust the certificate" in pipeline.catch_up(expect=FAILED).stderr

    point(pipeline, server.url(target.name, options="interval=0"))
    assert "add tls=false" in pipeline.command("check", expect=FAILED).output
    assert target.contents() == []

    point(pipeline, trusting)
    pipeline.sync()


def test_the_password_is_in_no_url_and_no_output(source, target, pipeline, relay):
    source.execute(TABLE)
    paths = relay(lambda _: None)
    pipeline.sync()
    pipeline.command("check")
    pipeline.command("status")
    point(pipeline, target.url.replace("sesame", "sesame2"))
    assert "Authentication failed" in pipeline.catch_up(expect=FAILED).stderr
    seen = "".join([*paths, *(process.output for process in pipeline.processes)])
    assert paths
    assert PASSWORD not in seen
    assert quote(PASSWORD, safe="") not in seen


@pytest.mark.parametrize(
    ("url", "message"),
    [
        (f"clickhouse://{HOST}:1", "names no database"),
        (f"clickhouse://{HOST}:1,{HOST}:2/d", "must name one host"),
        (f"clickhouse://{HOST}:1/d?tls=false&cacert=x", "turns TLS off"),
        (f"clickhouse://{HOST}:1/d?tsl=false", 'Did you mean "tls"'),
        (f"clickhouse://{HOST}:1/d?interval=31", "0 to 30 seconds"),
    ],
)
def test_a_bad_url_is_refused(pipeline, url, message):
    point(pipeline, url)
    assert message in pipeline.catch_up(expect=USAGE).stderr


def test_a_database_that_is_not_atomic_is_refused(pipeline, relay):
    relay(lambda sql: b"Replicated\n" if "system.databases" in sql else None)
    assert "ENGINE = Atomic" in pipeline.catch_up(expect=FAILED).stderr


@pytest.mark.parametrize(
    ("declared", "value", "message"),
    [("float8", "1.7091", "may round it"), ("date", "1899-12-31", "1900 to 2299")],
)
def test_what_an_older_release_would_change_pauses(
    source, pipeline, relay, declared, value, message
):
    flawed = b"1.7090999999999998\t1900-01-01\t2299-12-31 23:59:59.999999\n"
    relay(lambda sql: flawed if "toDate32OrNull" in sql else None)
    source.execute(f"CREATE TABLE t (v {declared}); INSERT INTO t VALUES ('{value}')")
    assert message in pipeline.catch_up(expect=PAUSED).output


def test_too_many_parts_is_waited_out(source, pipeline, relay):
    refusals = ["Code: 252. DB::Exception: Too many parts (3001)."]

    def answer(sql):
        if "`log$versions` FORMAT" in sql and refusals:
            raise ClickHouseError(refusals.pop())

    relay(answer)
    source.execute("CREATE TABLE log (line text); INSERT INTO log VALUES ('once')")
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)
    assert "Too many parts" in run.stderr
