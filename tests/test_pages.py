"""The review page, the console and the other pages, in a browser."""

import shutil

import polars as pl
import pytest
from browsing import MARKUP, browser, driver  # noqa: F401
from selenium.webdriver import Keys
from serving import id_of, publish_version_2, running, stored_pool, table

from dsec.commands.acceptance import acceptance
from dsec.commands.review import review
from dsec.config import load_settings
from dsec.store.feedback import log_folder, read_events
from dsec.store.files import Location
from dsec.store.versions import Version

# ruff: noqa: F811 (the tests name the imported fixtures)


@pytest.fixture
def pool(tmp_path, monkeypatch):
    return stored_pool(tmp_path, monkeypatch)


@pytest.fixture
def page(browser, pool):
    with running(pool) as address:
        browser.open(address)
        yield browser


@pytest.fixture
def console(browser, pool):
    review(pool, approve=[id_of(pool, "Your refund"), id_of(pool, "order number")])
    with running(pool) as address:
        browser.open(f"{address}/console")
        browser.press(MARKUP, Keys.ENTER)
        yield browser


def open_id(page):
    return page.one("#facts code").text


def reasons(pool):
    return {row["template_id"]: row["reason"] for row in review(pool).removed}


def test_keys_pressed_at_once_act_on_the_template_in_view(page, pool):
    first, second, third = list(table(pool))[:3]
    page.press("a", "r", "too vague", Keys.ENTER)
    assert [name for name, row in table(pool).items() if row["status"] == "approved"] == [first]
    assert (reasons(pool), open_id(page)) == ({second: "too vague"}, third)
    page.double_click("#approve")
    assert review(pool).steps == 3

    page.click(".entry", "Your refund")
    refund = open_id(page)
    page.press("s", "sum", Keys.ENTER, "a")
    assert (table(pool)[refund]["slots"], table(pool)[refund]["status"]) == (["sum"], "approved")

    page.press("n", MARKUP, Keys.TAB, Keys.ENTER)
    page.click("#tabs button", "Approved")
    page.press("/", "onerror", Keys.ENTER)
    assert (page.texts(".entry .text"), page.value("#text"), page.all("img")) == ([MARKUP], MARKUP, [])


def test_a_colleagues_decision_is_not_overwritten(page, pool):
    first, second = list(table(pool))[:2]
    review(pool, reject=first, reason="Too blunt")
    page.press("a")
    assert "rejected (Too blunt)" in page.one("[role=alert]").text
    assert (reasons(pool), open_id(page)) == ({first: "Too blunt"}, second)

    review(pool, edit={page.value("#into"): "Rewritten meanwhile."})
    page.press("m", Keys.ENTER)
    assert "Rewritten meanwhile." in page.texts("[role=alert]")[-1]
    assert second in table(pool)

    third = open_id(page)
    review(pool, edit={third: "Never shown."})
    page.press("r", "too long", Keys.ENTER)
    page.all("[role=alert]")[-1].find_element("css selector", "button").click()
    assert (open_id(page), page.value("#reason"), page.value("#text")) == (third, "too long", "Never shown.")


def test_the_draft_of_a_retired_proposal_can_be_added(page, pool):
    first, before = open_id(page), table(pool)
    page.press("e", " Thanks!")
    publish_version_2(pool, lambda rows: rows.filter(pl.col("template_id") != first))
    page.click("#save")
    draft = f"{before.pop(first)['text']} Thanks!"
    assert "out of the pool" in page.one("[role=alert]").text
    assert (open_id(page), page.value("#text"), review(pool).steps) == (first, draft, 0)
    page.click("#add-draft")
    assert [row["text"] for row in table(pool).values() if row["status"] == "approved"] == [draft]
    assert all(table(pool)[name]["text"] == row["text"] for name, row in before.items())


def test_undo_names_its_step_first_and_can_be_redone(page, pool):
    fee = id_of(pool, "fee")
    text = table(pool)[fee]["text"]
    page.press("a")
    review(pool, reject=fee, reason="A colleague's")
    page.press("u")
    assert "Was rejected" in page.one("#step-changes").text
    assert text[:12] in page.one("#step-changes").text
    assert fee not in table(pool)
    page.press(Keys.ENTER)
    assert fee in table(pool)
    page.press("y")
    page.press(Keys.ENTER)
    assert reasons(pool) == {fee: "A colleague's"}


def test_what_the_box_shows_is_approved_and_no_typing_is_lost(page, pool):
    page.click(".entry", "anything else")
    name, saved = open_id(page), page.value("#text")
    page.press("e", " {oops", Keys.ESCAPE, "1")
    assert page.value("#text") == table(pool)[name]["variants"][0]
    assert table(pool)[name]["text"] == saved
    page.click("#wordings button", "{oops")
    page.click("#approve")
    assert "broken slot" in page.one("[role=alert]").text
    page.click("[role=alert] button", "Open it")
    page.press("e", "}")
    page.click("#approve")
    assert (table(pool)[name]["text"], table(pool)[name]["status"]) == (f"{saved} {{oops}}", "approved")
    assert page.all("[role=alert]") == []


def test_several_are_approved_at_once_and_a_slot_is_set_in_all(page, pool):
    first, second, third = list(table(pool))[:3]
    page.press("x", "j", "j", "x", "b")
    assert [name for name, row in table(pool).items() if row["status"] == "approved"] == [first, third]
    assert (review(pool).steps, page.one("#saving b").text) == (1, "2 of 18 approved.")

    review(pool, edit={first: "Welcome to {shop}.", second: "Thanks from {shop}."})
    page.open(page.driver.current_url)
    page.click(".entry", "Thanks from")
    page.press("s", Keys.TAB, Keys.TAB, "Acme", Keys.ENTER)
    assert (table(pool)[first]["text"], page.value("#text")) == ("Welcome to Acme.", "Thanks from Acme.")


def test_a_template_is_retitled_and_moved_to_a_topic(page, pool):
    name = open_id(page)
    page.press("t", "Ask who it is", Keys.ENTER, "o", "Accounts", Keys.ENTER)
    assert (table(pool)[name]["title"], table(pool)[name]["topic"]) == ("Ask who it is", "Accounts")
    assert page.texts(".topic .grow") == ["Accounts", "General"]


def test_typing_narrows_the_suggestions_and_the_conversation_fills_their_slots(console, pool):
    review(pool, add="Thanks, {customer_name}. I am cancelling order {order_number}.")
    console.press("My name is Ann Lee and it is about order 58213", Keys.ENTER)
    console.one("#reply").send_keys("cancl")
    console.settle()
    console.press("1", holding=Keys.ALT)
    assert [each.get_property("value") for each in console.all("#slots input")] == ["Ann", "58213"]
    console.one("#slots input").send_keys("a")
    assert console.value("#reply") == "Thanks, Anna. I am cancelling order 58213."


def events(pool):
    folder = Location.of(pool)
    return read_events(log_folder(folder, load_settings()), Version(folder, 1).pool_id())


def test_what_is_sent_is_what_the_box_shows(console, pool):
    console.click("#suggestions button", "refund")
    console.press(" ", Keys.ENTER)
    assert "Fill in amount" in console.one("#error").text
    console.press("$20")
    console.one("#reply").send_keys(Keys.CONTROL, Keys.HOME)
    console.press("Good news! ")
    console.one("#slots input").send_keys(Keys.BACKSPACE * 2, "35")
    shown = "Good news! Your refund of $35 will arrive within 7 to 10 business days."
    assert console.value("#reply") == shown
    console.press(Keys.ENTER, "One moment.", Keys.ENTER)
    assert console.texts(".from-agent") == [shown, "One moment."]
    assert (console.texts(".from-customer"), console.all("img")) == ([MARKUP], [])
    assert [event.action for event in events(pool)] == ["edited", "typed"]

    for keys in ("axv", "axz"):
        console.click("#suggestions button", "refund")
        console.one("#reply").click()
        console.press(keys, holding=Keys.CONTROL)
        console.press(Keys.ENTER)
        assert "{amount}" in console.value("#reply")
        assert "Fill in amount" in console.one("#error").text
    assert len(events(pool)) == 2


def test_typing_survives_a_pick_and_is_logged_for_what_it_is(console, pool, tmp_path):
    console.one("#reply").send_keys("We are closed")
    console.settle()
    console.click("#suggestions button", "order")
    console.double_click("#missing")
    assert [(event.action, event.text is not None) for event in events(pool)] == [("missing", True)]
    console.click("#bring-back")
    assert console.value("#reply") == "We are closed"
    console.click("#suggestions button", "order")
    console.press("a", holding=Keys.CONTROL)
    console.press("Please hold on.", Keys.ENTER)
    [row] = acceptance(pool)
    assert (row["turns"], row["top10_acceptance"], row["missing_templates"]) == (1, 0, 1)

    (tmp_path / "chat.csv").write_text("ticket_id,role,body\n7,customer,Hello\n7,agent,Hi there\n7,customer,My lamp\n")
    console.one("#file").send_keys(str(tmp_path / "chat.csv"))
    console.settle()
    console.click("#step")
    assert console.texts("#messages div") == ["Hello", "Hi there", "My lamp"]
    assert len(events(pool)) == 2


def test_a_chat_given_a_pool_with_nothing_approved_can_still_be_answered(browser, pool, tmp_path):
    other = shutil.copytree(pool, tmp_path / "other" / "pool")
    review(pool, approve=id_of(pool, "order number"))
    with running(pool, other) as address:
        browser.open(f"{address}/console")
        for suggestions in (1, 0):
            while browser.one("#no-offer").is_displayed() == bool(suggestions):
                browser.click("#restart")
            assert len(browser.all("#suggestions button")) == suggestions
            browser.one("#reply").send_keys("Hello", Keys.ENTER)
            browser.settle()
        browser.open(f"{address}/measures")
        assert sorted(browser.texts("th.count")) == ["other/poolversion 1", f"{tmp_path.name}/poolversion 1"]
    assert "top10_acceptance" not in acceptance(other)[0]


def test_signing_in_returns_to_the_page_and_every_page_fits_a_phone(browser, pool):
    review(pool, add=f"See https://help.example/{'long' * 30}")
    with running(pool, token="secret") as address:
        browser.open(f"{address}/console")
        browser.one("#token").send_keys("secret", Keys.ENTER)
        browser.arrive_at(f"{address}/console")
        browser.one("#reply").send_keys("Hello", Keys.ENTER)
        browser.settle()
        phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
        browser.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        for path in ("review?show=approved", "console", "measures", "docs", "login", "nowhere"):
            browser.open(f"{address}/{path}")
            assert browser.driver.execute_script("return document.documentElement.scrollWidth") <= 360, path
        browser.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
