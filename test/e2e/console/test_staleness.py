"""The console never passes off what is old or unknown as the present state."""

import signal

import pytest

from harness.cluster import free_port
from harness.web import Web

TOKEN = "0123456789abcdef"


@pytest.fixture
def shop_of(make_target, make_pipeline):
    def make(source):
        source.execute(
            "CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1)"
        )
        listen = {"address": free_port(), "token": TOKEN}
        return make_pipeline(source, make_target("sqlite"), strategy="safe", listen=listen)

    return make


def serve(page, pipeline):
    run = pipeline.start()
    page.open(Web(run, TOKEN))
    page.wait_for("#heading .tag", "streaming")
    return run


def test_a_frozen_or_absent_source(page, shop_of, make_cluster, make_source):
    shop = shop_of(make_source(cluster := make_cluster()))
    run = serve(page, shop)
    with cluster.frozen():
        page.wait_for("#heading .tag.bad", "unreachable")
        assert page.texts("#problems .notice") == ["Not replicating: the source does not answer"]
        assert page.texts(".good") == []
        page.photograph("frozen")
    page.wait_for("#heading .tag", "streaming")

    run.stop()
    cluster.crash()
    with shop.start():
        page.wait_for("#heading .tag.bad", "retrying")
        lag, _, wal, tables = page.texts("#figures .value")
        assert [lag, wal, tables] == ["unknown"] * 3
        assert "no slot" not in page.texts("#figures")[0]
        page.wait_for("#details", "are not replicated is unknown")
        page.photograph("source-down")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGSTOP], ids=["stopped", "frozen"])
def test_without_run_nothing_is_green(page, shop_of, source, number):
    serve(page, shop_of(source)).send(number)
    page.wait_for("#offline")
    assert page.texts("#targets .tag.bad, #heading .tag.bad") == ["unknown"] * 2
    assert page.texts("#figures .value") == ["unknown"] * 4
    assert page.browser.title.startswith("unknown")
    page.photograph("offline")


def test_a_restart_between_two_polls_brings_the_new_strategy(page, shop_of, source):
    shop = shop_of(source)
    run = serve(page, shop)
    page.click("#tabs a", "Strategies")
    page.type("#filter", "drop_column")
    page.wait_for(".option.in-force", "pause")

    # The page's requests wait out the restart, so that none of them fails.
    page.browser.execute_script(
        """const real = fetch, gate = new Promise((open) => { window.openGate = open; });
           window.fetch = (path, {headers}) => gate.then(() => real(path, {headers}))"""
    )
    run.stop()
    shop.config["targets"]["main"]["strategy"] = "follow"
    with shop.start() as run:
        Web(run, TOKEN)
        page.browser.execute_script("openGate()")
        page.wait_for(".option.in-force", "drop")


def test_a_reload_brings_its_targets_and_strategies_or_its_error(
    page, shop_of, source, make_target
):
    shop = shop_of(source)
    run = serve(page, shop)
    page.click("#tabs a", "Strategies")
    shop.path.write_text("targets: [")
    run.send(signal.SIGHUP)
    page.wait_for("#problems", "The old configuration stays in force")

    shop.add_target("archive", make_target("sqlite"), "follow")
    shop._write_config()
    run.send(signal.SIGHUP)
    page.click("#targets a", "archive")
    page.wait_for(".option.in-force", "truncate")
    page.wait_for_none("#problems")

    del shop.config["targets"]["archive"]
    shop._write_config()
    run.send(signal.SIGHUP)
    page.wait_for("#heading h1", "main")


@pytest.mark.parametrize(
    ("others_answer", "words"),
    [(["--column", "a"], "someone else has answered"), ([], "not paused")],
    ids=["still-paused", "resumed"],
)
def test_a_stale_confirmation_is_refused_with_a_message(
    page, shop_of, source, others_answer, words
):
    shop = shop_of(source)
    serve(page, shop)
    source.execute("ALTER TABLE t DROP a, DROP b")
    page.click(".options button", "drop")
    page.wait_for("#confirm h2", '"a"')
    shop.resume(*others_answer, drop_column="keep")
    if others_answer:
        page.wait_for("#pause h2", "1 change")
    else:
        page.wait_for_none("#pause h2")
    page.click("#confirm button", "drop")
    page.wait_for("#unanswered", words)
    page.photograph(f"stale-{len(others_answer)}")
    page.click("#unanswered button", "Dismiss")
    page.wait_for_none("#unanswered")

    shop.resume("--column", "b", drop_column="keep")
    page.wait_for("#heading .tag", "streaming")
    assert shop.targets["main"].columns("t") == ["id", "a", "b"]
