"""Headless Chromium, for the tests of --html."""

import json
import os
import re
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--disable-smooth-scrolling", "--window-size=1300,1000",
         "--host-resolver-rules=MAP * ~NOTFOUND"]

CALLS = "#calls table"
FRAMES = "#flame-graph .mark"


def functions(page, table=CALLS):
    return [row["Function"] for row in page.rows(table)]


def data_of(text):
    """What a page's text is drawn from."""
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])


def nanoseconds(text):
    """Of a time as a table shows it."""
    number, _, unit = text.lstrip("~").partition(" ")
    return float(number) * {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1, "": 1}[unit]


class Browser:
    """Elements are named by CSS selectors."""

    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        # Chromium refuses to start its sandbox as root.
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        self.url = None

    def open(self, path, scheme="light", address="", phone=False):
        self.driver.get("about:blank")
        self.complaints()
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": 400 if phone else 1300, "height": 860, "deviceScaleFactor": 1,
            "mobile": phone})
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": phone})
        self.url = path.as_uri()
        self.driver.get(self.url + address)
        return self

    @property
    def address(self):
        return self.value("location.hash")

    def value(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def go(self, address):
        """As if it were typed into the address bar."""
        self.travel("location.hash = arguments[0]", address)

    def back(self):
        self.travel("history.back()")

    def forward(self):
        self.travel("history.forward()")

    def travel(self, script, *arguments):
        self.driver.execute_async_script(
            "addEventListener('popstate', () => setTimeout(arguments[arguments.length - 1]),"
            f"{{once: true}}); {script}", *arguments)

    def complaints(self):
        """Since the last call: all that the console got, and each request but for the page."""
        events = [json.loads(line["message"])["message"]
                  for line in self.driver.get_log("performance")]
        requests = [event["params"]["request"]["url"] for event in events
                    if event["method"] == "Network.requestWillBeSent"]
        return ([line["message"] for line in self.driver.get_log("browser")] +
                [url for url in requests if url not in (self.url, "data:,")])

    def each(self, selector, expression):
        """A JavaScript expression's value for each element `e`."""
        return self.driver.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        (only,) = self.texts(selector)
        return only

    def rows(self, table):
        """What a table shows, as a dictionary for each row."""
        titles = self.texts(f"{table} th")
        cells = self.each(f"{table} tbody tr", "[...e.cells].map(cell => cell.textContent)")
        return [dict(zip(titles, row)) for row in cells]

    def find(self, selector, text=None):
        """The first element, or the first that holds a text, scrolled into view."""
        found = self.driver.find_elements(By.CSS_SELECTOR, selector)
        element = found[0 if text is None else
                        [text in each for each in self.texts(selector)].index(True)]
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def act(self):
        return ActionChains(self.driver, duration=0)

    def click(self, selector, text=None):
        self.act().click(self.find(selector, text)).perform()

    def press(self, *keys, on=None):
        if on:
            self.driver.execute_script("arguments[0].focus()", self.find(on))
        self.act().send_keys(*keys).perform()

    def drag(self, selector, start, end):
        """Across an element, between two shares of its width."""
        element = self.find(selector)
        width = element.size["width"]
        (self.act().move_to_element_with_offset(element, round((start - 0.5) * width), 0)
         .click_and_hold().move_by_offset(round((end - start) * width), 0).release().perform())

    def swipe(self, selector, start, end):
        """As `drag`, with a finger."""
        box = self.driver.execute_script("return arguments[0].getBoundingClientRect()",
                                         self.find(selector))
        for step, kind in enumerate(["touchStart", *["touchMove"] * 4]):
            x = box["x"] + box["width"] * (start + (end - start) * step / 4)
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {
                "type": kind, "touchPoints": [{"x": x, "y": box["y"] + box["height"] / 2}]})
        self.driver.execute_cdp_cmd("Input.dispatchTouchEvent",
                                    {"type": "touchEnd", "touchPoints": []})

    def is_on_top(self, selector):
        """Whether the element is wholly within the window, with nothing over its middle."""
        return self.each(selector, """(b => b.width > 0 && b.left >= 0 && b.right <= innerWidth &&
            e.contains(document.elementFromPoint(b.x + b.width / 2, b.y + b.height / 2))
            )(e.getBoundingClientRect())""") == [True]
