"""The console's routes, and whom they refuse. test/e2e/console/ has the page in a browser."""

import os
import pty
import re
import socket
import stat
from urllib.parse import quote, urlsplit

import pytest

from harness.cluster import HOST
from harness.pipeline import FAILED
from harness.web import Web

pytestmark = pytest.mark.parametrize("engine", ["sqlite"])

KEEP = {"with": {"drop_column": "keep"}}
TOKEN = "a-token+of/the=user's"


@pytest.fixture(autouse=True)
def _table(source):
    source.execute(
        """CREATE TABLE patients (id int PRIMARY KEY, a text, b text, c text);
           INSERT INTO patients VALUES (1, 'a', 'b', 'c')"""
    )


@pytest.fixture
def pipeline(make_pipeline, source, target):
    return make_pipeline(source, target, strategy="safe", listen=0)


@pytest.fixture
def web(pipeline):
    with pipeline.start() as run:
        served = Web(run)
        served.wait_for("streaming")
        yield served


@pytest.fixture
def paused(web, source):
    source.execute("ALTER TABLE patients DROP a, DROP b")
    web.wait_for("paused")
    return web


def test_nothing_is_shown_or_decided_without_the_token(paused, pipeline):
    wrong = ["", "Bearer", "Bearer x", f"Bearer {paused.token[:-1]}", f"Bearer {paused.token}0"]
    for headers in [{}, *({"Authorization": value} for value in wrong)]:
        replies = [
            *(paused.request(path, headers) for path in ("/", "/index.html", "/?token=")),
            *(
                paused.request(f"/api/v1/{r}", headers)
                for r in ("overview", "status", "strategies")
            ),
            paused.request("/api/v1/resume", headers, "POST", '{"with": {"drop_column": "drop"}}'),
        ]
        assert {reply.status for reply in replies} == {401}
        assert not any("patients" in reply.text for reply in replies)
    assert not any("patients" in paused.request(path).text for path in ("/metrics", "/health"))
    assert len(pipeline.status()["pending"]) == 2
    assert paused.request(f"/?token={paused.token}").status == 200


def test_other_sites_are_refused_even_with_the_token(paused, pipeline):
    here = urlsplit(paused.url)
    for headers in [
        {"Origin": "http://shop.test"},
        {"Origin": "null"},
        {"Origin": f"http://{HOST}:{here.port + 1}"},
        {"Origin": f"http://{here.netloc}.shop.test"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
        {"Host": f"shop.test:{here.port}", "Sec-Fetch-Site": "same-origin"},
        {"Host": f"{HOST}.shop.test"},
    ]:
        for reply in (paused.api("resume", KEEP, headers), paused.api("status", None, headers)):
            assert reply.status == 403, headers
            assert "Access-Control-Allow-Origin" not in reply.headers
    assert len(pipeline.status()["pending"]) == 2

    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert paused.request(f"/?token={paused.token}", link).status == 200
    assert paused.request("/", {**link, "Sec-Fetch-Dest": "iframe"}).status == 403
    for headers in [
        {"Origin": f"http://{here.netloc}"},
        {"Origin": "http://localhost:8000", "Host": "localhost:8000"},
        {"Origin": "https://proxy.test", "Sec-Fetch-Site": "same-origin"},
    ]:
        assert paused.api("status", None, headers).status == 200, headers


def test_a_pause_is_answered_change_by_change(paused, pipeline, source, target):
    status = paused.api("status?target=main").json()
    (table,) = status["changed_tables"]
    assert table["table"] == "public.patients"
    assert [column["name"] for column in table["before"]["columns"]] == ["id", "a", "b", "c"]
    assert [column["name"] for column in table["after"]["columns"]] == ["id", "c"]

    serial = {"serial": status["pause"]["serial"]}
    assert paused.api("resume", {**KEEP, "dry_run": True}).json()["released"]
    first = paused.api("resume", {**serial, **KEEP, "column": "a"}).json()
    assert first == {"released": False, "remaining": 1}
    assert paused.api("resume", {**serial, "with": {"drop_column": "drop"}}).json()["released"]
    paused.run.wait_until(lambda: target.columns("patients") == ["id", "a", "c"], "the answers")
    assert "not paused" in paused.api("resume", KEEP).json(409)["error"]["message"]

    # A page that still shows the first pause must not decide the second.
    source.execute("ALTER TABLE patients DROP c")
    paused.run.wait_until(lambda: paused.target()["pauses"] == 2, "the second pause")
    assert "has ended" in paused.api("resume", {**serial, **KEEP}).json(409)["error"]["message"]
    assert [change["column"] for change in pipeline.status()["pending"]] == ["c"]


def test_a_bad_request_says_why_and_decides_nothing(paused, pipeline):
    for body, status, words in [
        ("", 400, "malformed"),
        ("[]", 400, "malformed"),
        ('{"with": ', 400, "malformed"),
        ({**KEEP, "dryrun": True}, 400, "dryrun"),
        ({**KEEP, "column": 5}, 400, "malformed"),
        ({**KEEP, "column": "a\0"}, 400, "malformed"),
        ({"with": ["drop_column=keep"]}, 400, "must map events"),
        ({"with": {"drop_column": "kep"}}, 400, 'Did you mean \\"keep\\"'),
        ({"with": {"drop_colum": "keep"}}, 400, 'Did you mean \\"drop_column\\"'),
        ({**KEEP, "target": "other"}, 404, "main"),
        ({**KEEP, "table": "public.other"}, 409, "answers none"),
        ({"skip_row": True}, 409, "does not apply"),
        ({**KEEP, "table": "x" * 200_000}, 413, "too large"),
    ]:
        reply = paused.api("resume", body)
        assert (reply.status, words in reply.text) == (status, True), reply.text
    assert paused.api("resume").headers["Allow"] == "POST"
    assert paused.api("status", {}).status == 405
    assert paused.api("overview?after=soon").status == 400
    assert paused.request("/../driftline.yaml").status == 404
    assert len(pipeline.status()["pending"]) == 2


def test_the_page_is_built_in_and_names_no_other_server(web):
    waiting, served = ["?token=" + web.token], set()
    while waiting:
        served.add(name := waiting.pop())
        reply = web.request(f"/{name}")
        assert reply.status == 200
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        assert not re.search(r"https?://(?!www\.w3\.org/2000/svg)", reply.text)
        waiting += set(re.findall(r'"(?:\./)?(\w+\.(?:js|css|svg))"', reply.text)) - served
    assert {"console.css", "pause.js", "chart.js"} <= served


def test_mappings_and_strategies_hold_no_secret(pipeline, source):
    pipeline.config["source"]["url"] = source.as_role("postgres", "hunter2").url
    columns = {"a": "exclude", "b": {"mask": "hash", "key": "hunter2", "rename": "hashed"}}
    pipeline.config["tables"][0]["columns"] = columns
    pipeline.config["listen"] = {"address": ":0", "token": "${TOKEN}"}
    with pipeline.start(env={"TOKEN": TOKEN}) as run:
        web = Web(run, TOKEN)
        web.wait_for("streaming")
        replies = [web.api(route) for route in ("status", "strategies", "overview?after=0")]
        assert web.request(f"/?token={quote(TOKEN, safe='')}").status == 200
    for text in [run.output, *(reply.text for reply in replies)]:
        assert "hunter2" not in text
        assert TOKEN not in text
    (table,) = replies[0].json()["tables"]
    assert [(c.get("target", {}).get("name"), c.get("mask")) for c in table["columns"]] == [
        ("id", None),
        (None, "exclude"),
        ("hashed", "hash"),
        ("c", None),
    ]
    assert replies[1].json()["targets"]["main"]["events"]["drop_column"]["in_force"] == "pause"


def test_a_made_up_token_stays_out_of_the_log(web):
    assert urlsplit(web.url).hostname == HOST
    assert re.fullmatch("[0-9a-f]{32}", web.token)
    assert stat.S_IMODE(web.token_file.stat().st_mode) == 0o600
    assert web.token not in web.run.stop().output
    assert not web.token_file.exists()


def test_a_terminal_is_shown_a_link_and_the_port_closes_with_the_run(pipeline):
    screen, terminal = pty.openpty()
    pipeline.start("run", "--until-caught-up", terminal=terminal).wait()
    link = re.search(rb"http://127\.0\.0\.1:(\d+)/\?token=[0-9a-f]{32}\r", os.read(screen, 65536))
    os.close(terminal)
    os.close(screen)
    with socket.create_server((HOST, int(link[1]))):
        refused = pipeline.config["listen"] = f"{HOST}:{int(link[1])}"
        assert f"could not listen on {refused}: Address already in use" in (
            pipeline.catch_up(expect=FAILED).stderr
        )
        # Only run listens.
        pipeline.command("resync")
