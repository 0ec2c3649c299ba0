"""The list of tables: their states, the filter, long names and long lists."""

import re

from harness.waiting import wait_until
from harness.web import Web

NAMES = ".mapping .about > .name"


def create_tables(source, prefix, number):
    for first in range(0, number, 500):
        source.execute(
            ";".join(
                f"CREATE TABLE {prefix}{each} (id int PRIMARY KEY, user_id int, note varchar(9))"
                for each in range(first, min(first + 500, number))
            )
        )


def test_tables_show_their_states_and_a_copy_its_progress(shop, source, page):
    source.execute(
        """CREATE TABLE payments AS SELECT generate_series(1, 120000) AS id;
           ALTER TABLE payments ADD PRIMARY KEY (id); ANALYZE payments"""
    )
    shop.config["targets"]["reports"] |= {"pause_scope": "table", "copy_rate": 1000}

    def percent():
        (facts,) = page.texts(".progress span")
        figures = re.fullmatch(r"(\d+)% · [\d,]+ of about [\d,]+ rows · about .+ left", facts)
        return int(figures[1])

    with shop.start() as run:
        page.open(Web(run))
        page.wait_for(".states a", "streaming 2")
        source.execute("ALTER TABLE customers DROP fax, ADD phone text")
        page.wait_for(".states a", "held 1")
        page.wait_for(".progress", "rows · about")
        first = percent()
        for number in range(20):
            source.execute("INSERT INTO orders VALUES (%s, 1, 5)", number)
        wait_until(lambda: percent() > first + 5, "the copy to advance")
        assert page.texts(".state .tag") == ["held", "copying", "streaming", "not replicated"]
        page.photograph_everywhere("states")

        page.click(".states a", "copying 1")
        page.wait_for(".states [aria-current]", "copying")
        page.browser.refresh()
        page.wait_for(".progress")
        assert page.texts(NAMES) == ["public.payments"]
    page.wait_for("#offline")
    assert "left" not in page.texts(".progress")[0]


def test_names_match_before_columns(shop, source, serve, page):
    create_tables(source, "a", 286)
    source.execute(
        """CREATE TABLE "user" (id int PRIMARY KEY);
           CREATE TABLE power_users (id int PRIMARY KEY);
           CREATE UNLOGGED TABLE user_cache (id int)"""
    )
    serve(shop)
    page.wait_for(".states a", "streaming 290")
    page.type("#filter", "User")
    assert page.texts(NAMES)[:5] == [
        "public.user",
        "public.user_cache",
        "public.power_users",
        "public.a0",
        "public.a1",
    ]
    assert page.texts(".group") == ["286 tables with a matching column"]
    assert page.texts(".mapping .about")[3] == "public.a0has user_id"
    page.photograph_everywhere("filter")

    page.enter(".more button", "Show more")
    page.wait_for(".more", "Showing 200 of 289")
    assert page.has_focus("button", "Show more")
    page.enter(".more button", "Show more")
    assert page.texts(NAMES)[-1] == "public.a285"
    assert page.has_focus("#details")

    page.click(".states a", "not replicated 1")
    page.wait_for(".states [aria-current]", "not replicated")
    assert page.texts(NAMES) == ["public.user_cache"]

    # Each tab has a filter of its own.
    page.click("#tabs a", "Strategies")
    page.wait_for(".strategies", "drop_column")
    page.click("#tabs a", "Tables")
    page.wait_for(".group")


def test_long_names_history_and_strategies_fit_a_phone(shop, source, make_target, serve, page):
    schema, table, column, other = (letter * 63 for letter in "stco")
    name = "reporting_warehouse_in_the_second_region"
    source.execute(
        f"""CREATE SCHEMA {schema};
            CREATE TABLE {schema}.{table} (id int PRIMARY KEY, {column} int, {other} int)"""
    )
    shop.config["tables"] = [
        {"match": rf"{schema}\.{table}", "strategy": {"add_column": "ignore"}},
        {"match": ".*"},
    ]
    shop.add_target(name, make_target("postgres"), "safe")
    serve(shop).wait_for("streaming", name)
    page.click("#targets a", name)
    page.wait_for("#heading h1", name)
    page.click(".mapping summary", table)
    page.wait_for(".mapping td", column)
    page.photograph_everywhere("long-tables")

    source.execute(f"ALTER TABLE {schema}.{table} DROP {column}")
    page.wait_for(".change", column)
    page.photograph_everywhere("long-pause")
    page.click(".options button", "drop")
    page.photograph_everywhere("long-confirm")
    page.click("#confirm button", "drop")
    page.click("#pause button", "Close")

    for tab, sentence in [("History", column), ("Strategies", "drop_column")]:
        page.click("#tabs a", tab)
        page.wait_for(f".{tab.lower()}", sentence)
        page.photograph_everywhere(f"long-{tab.lower()}")
        page.emulate(width=360)
        assert min(box["width"] for box in page.boxes("#details td:nth-child(3)")) > 280


def test_an_unfolded_table_leaves_the_page_idle(shop, serve, page):
    serve(shop)
    page.click(".mapping summary", "orders")
    page.wait_for(".mapping td", "total")

    # Each drawing sets the title. One is due for each poll, and a few for the status.
    drawings = page.browser.execute_async_script(
        """let count = 0;
           new MutationObserver((records) => { count += records.length; })
               .observe(document.head, {subtree: true, childList: true, characterData: true});
           setTimeout(() => arguments[0](count), 2000)"""
    )
    assert drawings < 10


def test_five_thousand_tables_make_a_small_page(source, make_target, make_pipeline, page):
    create_tables(source, "t", 5000)
    pipeline = make_pipeline(source, make_target("sqlite"), listen=0)
    with pipeline.start() as run:
        web = Web(run)
        run.wait_until(lambda: "copied public" in run.stderr, "the first copy", 180)
        page.open(web)
        page.wait_for(".states a", "all 5,000")
        assert page.browser.execute_script("return document.querySelectorAll('*').length") < 2000
        page.type("#filter", "t4999")
        assert page.texts(NAMES) == ["public.t4999"]
