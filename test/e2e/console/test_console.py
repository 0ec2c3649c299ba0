"""The console in a browser. The screenshots go to build/screenshots/."""

import functools
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from harness.cluster import HOST, free_port
from harness.database import identifier
from harness.waiting import wait_until
from harness.web import Web


def take_orders(source, seconds):
    for step in range(seconds * 5):
        source.execute(
            "INSERT INTO orders (customer, total) SELECT 1, n FROM generate_series(1, %s) n",
            300 + 40 * abs(step % 60 - 30),
        )
        time.sleep(0.2)


def test_a_pause_is_shown_before_and_after_and_resumed(shop, source, make_target, serve, page):
    shop.add_target("archive", make_target("sqlite"), "follow")
    serve(shop)
    page.wait_for("#heading .tag", "streaming")
    assert "token" not in page.browser.current_url
    take_orders(source, 4)
    source.execute(
        """ALTER TABLE customers DROP fax, ADD phone text, ALTER credit TYPE numeric(8,2);
           ALTER TABLE customers RENAME name TO full_name"""
    )

    page.wait_for("#pause h2", "1 change to decide")
    assert page.texts(".shapes tr.dropped td") == ["fax text", "", "dropped"]
    assert page.texts(".shapes tr.added td") == ["", "phone text", "added"]
    assert page.texts(".shapes tr.renamed .name") == ["name", "full_name"]
    assert page.texts(".shapes tr.retyped .quiet") == ["integer", "numeric(8,2)"]
    assert page.texts(".options button") == ["drop", "keep"]
    assert page.texts(".options pre") == ['ALTER TABLE "public"."customers" DROP COLUMN "fax";']
    page.wait_for("#targets .tag", "paused")
    assert page.texts("#targets .tag") == ["paused", "streaming"]
    assert page.browser.title.startswith("paused")
    page.photograph_everywhere("pause")

    page.click(".options button", "drop")
    page.wait_for("#confirm", "discards the column's values")
    page.photograph("confirm")
    page.click("#confirm button", "Cancel")
    page.click(".options button", "keep")
    page.wait_for_none("#pause h2")
    page.click("#tabs a", "History")
    page.wait_for("#details tr", "drop_column")
    assert "keep" in page.texts("#details .tag")
    assert shop.targets["reports"].query("SELECT full_name, fax FROM customers") == [("Ada", "555")]
    page.emulate(scheme="dark")
    page.photograph("history")


def test_many_changes_are_answered_singly_or_alike(shop, source, serve, page):
    web = serve(shop)
    source.execute("ALTER TABLE customers DROP email, DROP fax, DROP credit; DROP TABLE orders")
    page.wait_for("#pause h2", "4 changes")
    page.photograph("many")
    page.click(".options button", "keep")
    page.wait_for("#pause h2", "3 changes")
    page.click(".change:nth-child(2) label", "every undecided drop_column")
    page.click(".change:nth-child(2) button", "drop")
    page.wait_for("#confirm h2", "Answer 2 drop_column changes with drop?")
    page.click("#confirm button", "drop")
    page.wait_for("#pause h2", "1 change")
    page.click(".options button", "watch")
    web.wait_for("streaming", "reports")
    page.wait_for(".mapping summary", "1 kept column")
    assert shop.targets["reports"].columns("customers") == ["id", "name", "email"]
    assert shop.targets["reports"].rows("orders") == []


def test_a_renamed_table_can_be_followed(shop, source, serve, page):
    serve(shop)
    source.execute("ALTER TABLE customers RENAME TO clients")
    page.wait_for(".options pre", 'RENAME TO "clients"')
    assert page.texts(".options button") == ["rename", "drop", "keep", "watch"]
    page.photograph("rename")
    page.click(".options button", "rename")
    page.wait_for(".mapping summary", "public.clients")
    assert set(shop.targets["reports"].tables()) == {"clients", "orders"}


def test_a_rejection_offers_its_ways_on(shop, source, serve, page):
    serve(shop)
    target = shop.targets["reports"]
    target.query("ALTER TABLE orders ADD CONSTRAINT modest CHECK (total < 100)")
    source.execute("INSERT INTO orders VALUES (1, 1, 500), (2, 1, 5)")
    page.wait_for("#pause .notice", "modest")
    page.photograph("rejection")
    page.click("#pause button", "Skip this row")
    page.click("#confirm button", "Skip it")
    wait_until(lambda: target.query("SELECT id FROM orders") == [(2,)], "the other row")

    # PostgreSQL refuses to change the type of a column that a policy reads.
    target.query("CREATE POLICY solvent ON customers USING (credit > 0)")
    source.execute("ALTER TABLE customers ALTER credit TYPE bigint")
    page.wait_for("#pause pre", "ALTER COLUMN")
    page.click("#pause button", "I changed the target myself")
    page.wait_for("#pause [role=alert]", "credit")
    page.photograph("refused")
    page.click("#pause button", "Go on without these changes")
    page.wait_for_none("#pause h2")
    page.click("#tabs a", "History")
    page.wait_for("#details .tag", "ignore")


def test_charts_mappings_and_strategies(shop, source, serve, page):
    shop.config["tables"] = [
        {"match": r"public\.customers", "columns": {"email": {"mask": "hash", "key": "k"}}},
        {
            "match": r"public\.orders",
            "transform": {"lua": "function transform(row) return row end"},
        },
    ]
    serve(shop)
    take_orders(source, 3)
    assert float(page.texts("#figures .value")[1].removesuffix("K")) > 0
    for chart in ("lag", "throughput"):
        line = f"return document.querySelector('.{chart} .line').getAttribute('d')"
        assert page.browser.execute_script(line).count("L") > 0
    page.click(".throughput svg")
    page.wait_for(".throughput figcaption .quiet", " at ")

    page.click(".mapping summary", "customers")
    page.wait_for(".mapping tr", "email textemail textmask: hash")
    page.wait_for(".mapping", "public.sessionsit is unlogged")
    page.photograph("tables")
    page.type("#filter", "TOTAL")
    assert page.texts(".mapping summary .name") == ["public.orders", "total"]

    page.click("#tabs a", "Strategies")
    page.browser.refresh()
    page.wait_for("#details p", "rename is not offered: ")
    assert page.texts(".option.missing") == ["rename"]
    safe = ["create", "pause", "add", "pause", "remap", "rename", "pause", "as_drop", "pause"]
    assert page.texts(".option.in-force") == [*safe, "pause"]
    page.emulate(height=1100)
    page.photograph("strategies")


def test_names_stay_text(shop, source, make_target, serve, page):
    table, column = '<img src=x onerror="alert(1)">', "</td><b>&amp;'\"#"
    name = "<i>a&tab=b #%</i>"
    source.execute(
        f"CREATE TABLE {identifier(table)} (id int PRIMARY KEY, {identifier(column)} int)"
    )
    shop.add_target(name, target := make_target("sqlite"), "safe")
    serve(shop).wait_for("streaming", name)

    def shows(selector, text):
        page.wait_for(selector, text)
        assert not page.browser.find_elements("css selector", "main img, b, i")

    page.click("#targets a", name)
    shows("#heading h1", name)
    page.click(".mapping summary", table)
    shows(".mapping td", column)
    source.execute(f"ALTER TABLE {identifier(table)} DROP {identifier(column)}")
    shows(".shapes td", column)
    page.click(".options button", "drop")
    shows("#confirm h2", column)
    page.click("#confirm button", "drop")
    page.click("#tabs a", "History")
    shows("#details td", column)
    assert target.columns(table) == ["id"]
    assert shop.status("reports")["state"] == "paused"


def test_the_token_is_asked_for_and_a_restart_is_noticed(shop, serve, page):
    shop.config["listen"] = free_port()
    web = serve(shop, token=False)
    page.type("#token", "not the token ☃\n")
    page.wait_for("#refusal")
    page.photograph("sign-in")
    page.type("#token", f"{web.token}\n")
    page.wait_for("#heading h1", "reports")
    assert page.has_focus("main")

    web.run.stop()
    page.wait_for("#offline")
    with shop.start() as run:
        page.wait_for("#sign-in")
        page.type("#token", f"{Web(run).token}\n")
        page.wait_for("#heading .tag", "streaming")
        assert page.texts("#offline") == []


def test_a_page_of_another_site_cannot_answer(shop, source, serve, page, tmp_path):
    web = serve(shop)
    source.execute("ALTER TABLE customers DROP fax")
    page.wait_for("#pause h2")
    (tmp_path / "index.html").write_text(
        f"""<form method=post enctype=text/plain action="{web.url}api/v1/resume?token={web.token}">
            <input name='{{"with": {{"drop_column": "drop"}}, "column": "fax", "a": "' value='"}}'>
            <button>go</button></form> <a href="{web.url}">console</a>"""
    )
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer((HOST, 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.browser.get(f"http://localhost:{site.server_port}/")
        page.click("button")
        page.wait_for("body", "cross-site requests are refused")
        page.browser.back()
        page.click("a")
        site.shutdown()
    page.wait_for("#pause h2", "1 change")


def test_an_object_that_the_target_refuses_is_shown(shop, source, serve, page):
    role = f"only_at_{source.name}"
    source.execute(f"CREATE ROLE {role}; GRANT SELECT ON orders TO {role}")
    shop.config["targets"]["reports"]["schema"] = "full"
    serve(shop)
    page.wait_for("#problems", "refused 1 object")
    assert role in page.texts("#problems")[0]
