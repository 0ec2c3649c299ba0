"""Headless Chromium, and the console in it."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

from harness import build
from harness.waiting import wait_until
from harness.web import Web

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]

SHOP = """
CREATE TABLE customers (id int PRIMARY KEY, name text, email text, fax text, credit int);
CREATE TABLE orders (id bigserial PRIMARY KEY, customer int, total numeric(10,2));
CREATE UNLOGGED TABLE sessions (id int);
INSERT INTO customers VALUES (1, 'Ada', 'ada@shop.test', '555', 10)
"""


class Page:
    """Reads through scripts, since the console may remove an element whenever it polls."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, web, token=True):
        self.browser.get(f"{web.url}?token={web.token}" if token else web.url)

    def texts(self, selector):
        """Of the visible elements."""
        return self.browser.execute_script(
            """return [...document.querySelectorAll(arguments[0])]
                   .filter((each) => each.checkVisibility()).map((each) => each.textContent)""",
            selector,
        )

    def wait_for(self, selector, text=""):
        wait_until(
            lambda: any(text in each for each in self.texts(selector)), f"{selector} {text!r}", 30
        )

    def wait_for_none(self, selector):
        wait_until(lambda: not self.texts(selector), f"{selector} to go", 30)

    def find(self, selector, text=""):
        """The first that has the text and is enabled."""
        script = """return [...document.querySelectorAll(arguments[0])].find((each) =>
                        each.checkVisibility() && !each.ariaDisabled &&
                        each.textContent.includes(arguments[1]))"""
        wait_until(
            lambda: self.browser.execute_script(script, selector, text), f"{selector} {text!r}", 30
        )
        return self.browser.execute_script(script, selector, text)

    def click(self, selector, text=""):
        self.find(selector, text).click()

    def enter(self, selector, text=""):
        """Presses Enter on it."""
        self.find(selector, text).send_keys(Keys.ENTER)

    def has_focus(self, selector, text=""):
        return self.browser.execute_script(
            """const node = document.activeElement;
               return node.matches(arguments[0]) && node.textContent.includes(arguments[1])""",
            selector,
            text,
        )

    def boxes(self, selector):
        """Where each is on the page, whatever the scrolling."""
        return self.browser.execute_script(
            """return [...document.querySelectorAll(arguments[0])]
                   .map((each) => each.getBoundingClientRect())
                   .map(({x, y, width, height}) => ({x, y: y + scrollY, width, height}))""",
            selector,
        )

    def type(self, selector, text):
        field = self.browser.find_element("css selector", selector)
        field.send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE, text)

    def emulate(self, width=1280, height=900, scheme="light"):
        self.browser.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False},
        )
        self.browser.execute_cdp_cmd(
            "Emulation.setEmulatedMedia",
            {"features": [{"name": "prefers-color-scheme", "value": scheme}]},
        )

    def photograph(self, name):
        """Also checks that nothing sticks out sideways, is cut off or has to be scrolled to."""
        folder = build.BUILD / "screenshots"
        folder.mkdir(exist_ok=True)
        self.browser.save_screenshot(str(folder / f"{name}.png"))
        assert not self.browser.execute_script(
            """return [...document.querySelectorAll("html, body :not(svg *, input)")]
                   .filter((each) => each.clientWidth && each.scrollWidth > each.clientWidth + 1)
                   .map((each) => each.outerHTML.slice(0, 100))"""
        )

    def photograph_everywhere(self, name):
        """On a dark phone, and then on a light desktop."""
        for width, height, scheme in [(360, 1800, "dark"), (1280, 900, "light")]:
            self.emulate(width, height, scheme)
            self.browser.execute_async_script("requestAnimationFrame(arguments[0])")
            self.photograph(f"{name}-{width}")


def find(program):
    return shutil.which(program) or pytest.fail(f"{program} is not on the PATH")


@pytest.fixture(scope="session")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = find("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Chromium's sandbox does not work for root.
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(find("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def page(browser):
    """Fails the test on a script's error, or on anything that the page's policy had to block."""
    page = Page(browser)
    page.emulate()
    yield page
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


@pytest.fixture
def shop(source, make_target, make_pipeline):
    source.execute(SHOP)
    return make_pipeline(
        source, {"reports": make_target("postgres")}, strategy="safe", listen=0, name="shop"
    )


@pytest.fixture
def serve(page, cleanup):
    def start(pipeline, token=True):
        web = Web(cleanup.enter_context(pipeline.start()))
        web.wait_for("streaming", "reports")
        page.open(web, token)
        return web

    return start
