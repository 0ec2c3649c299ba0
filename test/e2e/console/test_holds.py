"""Held tables, and what the limit on retained WAL has done."""

import signal

import pytest

from harness.waiting import wait_until
from harness.web import Web

NAMES = ".mapping .about > .name"


def hold(table):
    return f'article[data-key="reports public.{table}"]'


@pytest.fixture
def holding(shop):
    shop.config["targets"]["reports"]["pause_scope"] = "table"
    return shop


def test_each_held_table_is_answered_by_itself(holding, source, serve, page):
    source.execute("CREATE TABLE stock (id int PRIMARY KEY)")
    serve(holding)
    target = holding.targets["reports"]
    source.execute("ALTER TABLE customers DROP email, DROP fax")
    source.execute("ALTER TABLE orders DROP total; INSERT INTO orders VALUES (1, 1)")
    page.wait_for("#heading .tag", "2 tables held")
    page.wait_for(hold("orders"), "pause_scope: table")
    assert page.texts("#pause h2") == ["Held: 2 changes to decide", "Held: 1 change to decide"]
    assert page.texts(".mapping .tag.good") == ["streaming"]
    page.photograph_everywhere("held")

    page.click(".states a", "held 2")
    page.wait_for(".states [aria-current]", "held")
    assert page.texts(NAMES) == ["public.customers", "public.orders"]

    place = page.boxes(hold("orders"))
    page.click(f"{hold('customers')} label")
    page.click(f"{hold('customers')} button", "drop")
    page.wait_for("#confirm")
    assert page.texts("#confirm li") == ["public.customers columns email, fax"]
    page.click("#confirm button", "drop")
    page.wait_for(f"{hold('customers')} .outcome", "the table is streaming again")
    assert page.boxes(hold("orders")) == place
    assert page.texts(NAMES) == ["public.orders"]
    assert target.columns("customers") == ["id", "name", "credit"]
    assert target.rows("orders") == []

    page.click(f"{hold('orders')} button", "keep")
    page.wait_for("#heading .tag", "streaming")
    wait_until(lambda: target.rows("orders") == [(1, 1, None)], "the held row")


def test_a_table_that_is_held_for_a_row_can_be_tried_again(holding, source, serve, page):
    serve(holding)
    target = holding.targets["reports"]
    target.query("ALTER TABLE orders ADD CONSTRAINT modest CHECK (total < 100)")
    source.execute("INSERT INTO orders VALUES (1, 1, 500)")
    page.click(f"{hold('orders')} button", "Try again")
    page.wait_for(".outcome.bad", "refused the table again")
    target.query("ALTER TABLE orders DROP CONSTRAINT modest")
    page.click(f"{hold('orders')} button", "Try again")
    page.wait_for(".outcome.good", "the table is streaming again")
    assert target.query("SELECT id FROM orders") == [(1,)]


def test_any_of_many_held_tables_is_reached_from_its_row(holding, source, serve, page):
    tables = [f"t{number}" for number in range(8)]
    for name in tables:
        source.execute(f"CREATE TABLE {name} (id int PRIMARY KEY, a int)")
    serve(holding)
    for name in tables:
        source.execute(f"ALTER TABLE {name} DROP a")
    page.wait_for("#pause .more", "Showing 5 of 8 held tables")
    page.enter('.mapping[data-key="public.t7"] button', "Answer")
    assert page.has_focus(hold("t7"))
    page.click(f"{hold('t7')} button", "keep")
    page.wait_for(".states a", "held 7")
    assert "public.t7" not in [each["table"] for each in holding.status("reports")["held"]]


def pass_the_limit(source):
    source.execute("SELECT pg_logical_emit_message(true, 'other', repeat('x', 5000000))")


def test_a_pause_that_reaches_the_wal_limit_becomes_a_hold(shop, source, serve, page):
    shop.config["source"]["max_retained_wal"] = "4MB"
    web = serve(shop)
    page.wait_for("#figures", "the limit is 4.0 MB")
    source.execute("ALTER TABLE customers DROP fax")
    page.wait_for("#details", "no table is advancing")
    pass_the_limit(source)
    page.wait_for(hold("customers"), "its pause had reached max_retained_wal")
    page.wait_for(".mapping .tag.good", "streaming")
    assert page.texts("#pause h2") == ["Held: 1 change to decide"]
    page.wait_for("#figures", "1 held")
    metrics = web.metrics("reports")
    assert [metrics["tables_held"], metrics["slot_given_up"]] == [1, 0]
    assert metrics["wal_limit_bytes"] == 4 * 2**20
    page.click("#tabs a", "History")
    page.wait_for(".history", "max_retained_wal")
    page.photograph("held-at-the-limit")


def test_a_slot_that_was_given_up_is_shown(shop, make_cluster, make_source, make_target, page):
    source = make_source(make_cluster())
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    shop.config["source"] = {"url": source.url, "max_retained_wal": "4MB"}
    shop.add_target("archive", make_target("sqlite"), "follow")
    shop.catch_up()
    archive = shop.config["targets"]["archive"]
    url, archive["url"] = archive["url"], "sqlite:///no/such/folder/archive.db"
    pass_the_limit(source)
    with shop.start() as run:
        page.open(Web(run))
        page.click("#targets a", "archive")
        page.wait_for("#problems", "slot was given up at max_retained_wal")
        page.wait_for("#figures", "the slot was given up")
        page.photograph_everywhere("given-up")
        assert Web(run).metrics("archive")["slot_given_up"] == 1

        archive["url"] = url
        shop._write_config()
        run.send(signal.SIGHUP)
        page.wait_for("#heading .tag", "streaming")
        page.wait_for_none("#problems")
        page.click("#tabs a", "History")
        page.wait_for(".history", "slot_given_up")
