"""The pages as a person uses them, in headless Chromium."""

from dataclasses import dataclass

import pytest
from selenium.common import WebDriverException
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait
from serving import chromium

MARKUP = '<img src=x onerror="document.title=1"></textarea>'


@dataclass
class Browser:
    driver: object

    def settle(self):
        """Wait until the page has loaded and the server has answered all of its requests."""
        script = "return document.readyState === 'complete' && document.body.ariaBusy !== 'true'"
        WebDriverWait(self.driver, 60, 0.01, [WebDriverException]).until(lambda _: self.driver.execute_script(script))

    def open(self, address):
        self.driver.get(address)
        self.settle()

    def arrive_at(self, address):
        """A form is sent a moment after the key is pressed, and until then the old page looks settled."""
        WebDriverWait(self.driver, 60, 0.01).until(
            lambda driver: driver.current_url == address, f"Never reached {address}"
        )
        self.settle()

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector
        )

    def value(self, selector):
        return self.one(selector).get_property("value")

    def press(self, *keys, holding=None):
        """Type wherever the focus is, with no pause between the keys."""
        actions = ActionChains(self.driver, duration=0)
        (actions.key_down(holding).send_keys(*keys).key_up(holding) if holding else actions.send_keys(*keys)).perform()
        self.settle()

    def click(self, selector, saying=""):
        self.all(selector)[next(at for at, text in enumerate(self.texts(selector)) if saying in text)].click()
        self.settle()

    def double_click(self, selector):
        ActionChains(self.driver, duration=0).double_click(self.one(selector)).perform()
        self.settle()


@pytest.fixture(scope="module")
def driver():
    if (driver := chromium()) is None:
        pytest.skip("chromium and chromedriver are not on PATH")
    with driver:
        yield driver


@pytest.fixture
def browser(driver):
    yield Browser(driver)
    assert [entry["message"] for entry in driver.get_log("browser") if entry["source"] != "network"] == []
