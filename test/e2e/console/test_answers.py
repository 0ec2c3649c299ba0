"""Answering a pause: what stays on the page, where the focus goes, and what the user is told."""

import pytest

from harness.waiting import wait_until


def card(number):
    return f'.change[data-key="{number}"]'


@pytest.mark.parametrize("width", [1280, 360])
def test_an_answer_stays_in_its_place_and_can_be_corrected(shop, source, serve, page, width):
    serve(shop)
    page.emulate(width, 1800)
    source.execute("ALTER TABLE customers DROP email, DROP fax, DROP credit")
    page.wait_for("#pause h2", "3 changes")
    places = page.boxes(".options button, #lists")

    def assert_nothing_has_moved():
        assert [box["y"] for box in page.boxes(".options button, #lists")] == [
            box["y"] for box in places
        ]

    page.click(f"{card(1)} button", "keep")
    page.wait_for("#pause h2", "2 changes")
    assert page.texts(".verdict .tag") == ["answered: keep", "to decide", "to decide"]
    assert_nothing_has_moved()

    page.click(f"{card(2)} button", "drop")
    page.click("#confirm button", "drop")
    page.wait_for("#pause h2", "1 change")
    page.browser.refresh()
    page.wait_for(card(2), "answered: drop")
    page.photograph(f"answered-{width}")

    page.click(f"{card(2)} button", "keep")
    page.wait_for(card(2), "answered: keep")
    page.click(f"{card(1)} button", "drop")
    page.click("#confirm button", "drop")
    page.wait_for(card(1), "answered: drop")
    assert_nothing_has_moved()

    page.click(f"{card(3)} button", "keep")
    page.wait_for(".outcome", "It worked")
    assert page.texts("[aria-pressed=true]") == ["drop", "keep", "keep"]
    assert_nothing_has_moved()
    page.photograph(f"ended-{width}")
    assert shop.targets["reports"].columns("customers") == ["id", "name", "fax", "credit"]


def test_a_correction_from_a_shell_is_shown(shop, source, serve, page):
    serve(shop)
    source.execute("ALTER TABLE customers DROP email, DROP fax")
    page.click(f"{card(1)} button", "keep")
    page.find(f"{card(1)} button", "drop")
    shop.resume("--table", "public.customers", "--column", "email", "--force", drop_column="drop")
    page.wait_for(card(1), "answered: drop")


def test_a_click_meant_for_one_pause_does_not_answer_the_next(shop, source, serve, page):
    serve(shop)
    source.execute("ALTER TABLE customers DROP email")
    source.execute("ALTER TABLE customers DROP fax")
    page.wait_for(".change", '"email"')

    # It clicks the next pause's button at the moment that it appears.
    page.browser.execute_script(
        """new MutationObserver((_, observer) => {
               if (document.querySelector(".change")?.textContent.includes('"fax"')) {
                   observer.disconnect();
                   document.querySelector(".options .primary").click();
               }
           }).observe(document.body, {subtree: true, childList: true, characterData: true})"""
    )
    page.enter(".options button", "keep")
    page.wait_for(".outcome", "It worked, but a later change has paused the target")
    page.find(".options button", "keep")
    assert page.has_focus("#pause article")
    assert [change["column"] for change in shop.status("reports")["pending"]] == ["fax"]


def test_try_again_says_what_happened(shop, source, serve, page):
    serve(shop)
    target = shop.targets["reports"]
    target.query("ALTER TABLE orders ADD CONSTRAINT modest CHECK (total < 100)")
    source.execute("INSERT INTO orders VALUES (1, 1, 500)")
    page.enter("#pause button", "Try again")
    page.wait_for(".outcome.bad", "refused it again, for the same reason")
    assert page.has_focus("button", "Try again")
    page.photograph_everywhere("refused-again")

    page.click("#pause button", "Skip this row")
    page.wait_for("#confirm")
    assert page.texts("#confirm dd") == ["reports", "public.orders"]
    page.click("#confirm button", "Cancel")

    target.query("ALTER TABLE orders DROP CONSTRAINT modest")
    page.enter("#pause button", "Try again")
    page.wait_for(".outcome.good", "It worked")
    assert target.query("SELECT id FROM orders") == [(1,)]
    page.enter("#pause button", "Close")
    page.wait_for_none("#pause article")
    assert page.has_focus("#pause")


def test_a_confirmation_names_its_target_and_tables(shop, source, serve, page):
    serve(shop)
    source.execute("ALTER TABLE customers DROP email, DROP fax; ALTER TABLE orders DROP total")
    page.click(".change label")
    page.click(".options button", "drop")
    page.wait_for("#confirm")
    assert page.texts("#confirm dt") == ["Target", "2 tables"]
    assert page.texts("#confirm dd strong, #confirm li") == [
        "reports",
        "public.customers columns email, fax",
        "public.orders column total",
    ]
    page.photograph_everywhere("confirm-many")


def test_the_focus_survives_enter(shop, source, make_target, serve, page):
    shop.add_target("archive", make_target("sqlite"), "follow")
    serve(shop)
    for selector, text in [
        ("#targets a", "archive"),
        ("#targets a", "reports"),
        ("#tabs a", "History"),
        ("#tabs a", "Tables"),
        (".states a", "streaming"),
    ]:
        page.enter(selector, text)
        page.wait_for(f"{selector}[aria-current]", text)
        assert page.has_focus(selector, text)

    page.enter(".mapping summary", "orders")
    page.wait_for(".mapping td", "total")
    source.execute("CREATE TABLE accounts (id int PRIMARY KEY)")
    page.wait_for(".mapping", "accounts")
    assert page.has_focus("[open] summary", "orders")

    source.execute("ALTER TABLE customers DROP email, DROP fax")
    page.enter(f"{card(1)} button", "drop")
    page.wait_for("#confirm")
    assert page.has_focus("#confirm button", "Cancel")
    page.enter("#confirm button", "drop")
    page.wait_for(card(1), "answered: drop")
    wait_until(lambda: page.has_focus(f"{card(1)} button", "drop"), "the focus to return")
    page.enter(f"{card(2)} button", "keep")
    page.wait_for(".outcome", "It worked")
    assert page.has_focus(f"{card(2)} button", "keep")


def test_of_many_changes_more_come_up_below(shop, source, serve, page):
    columns = [f"c{number}" for number in range(45)]
    source.execute("ALTER TABLE orders " + ", ".join(f"ADD {name} int" for name in columns))
    serve(shop)
    source.execute("ALTER TABLE orders " + ", ".join(f"DROP {name}" for name in columns))
    page.wait_for("#pause .more", "Showing 40 of 45 changes")
    page.click("#pause button", "Show more")
    assert len(page.texts(".change")) == 45
