"""Which wordings and words enough different customers have had for them to enter a pool."""

import pytest
from building import chats, sample_of
from wordings import SURNAMES, shown


def test_a_policy_that_has_changed_is_shown_with_its_latest_figure_only():
    def days(*counts):
        return [["> When?", f"It arrives within {figure} days."] for figure, count in counts for _ in range(count)]

    assert shown(days((7, 40), (3, 6))) == {"It arrives within 7 days."}
    assert "It arrives within 7 days." in shown(days((7, 100), (30, 10), (7, 100), (30, 1)))
    assert shown(days((7, 40), (3, 12))) == {"It arrives within 3 days."}


def test_conversations_that_share_an_identifier_are_one_customers():
    def chat(address):
        return [f"> I am {address}", "You owe $731.40 in all."]

    assert shown([chat("one@post.example")] * 20 + [["Hello."]] * 6) == {"Hello."}
    assert "You owe $731.40 in all." in shown([chat(f"a{number}@post.example") for number in range(20)])


def test_no_wording_loses_a_closing_bracket_to_a_slot():
    towns = ["北京", "上海", "广州", "深圳", "南京", "杭州", "成都", "重庆", "天津", "武汉", "西安", "苏州"]
    replies = [reply for town in towns for reply in (f"可以去小馆（{town}店）。", f"附近有{town}饭店。")]
    assert shown([["> 去哪儿？", reply] for reply in replies] * 2) == {"附近有{name}。"}


def test_a_sentence_counts_as_sent_where_it_is_inside_a_longer_one():
    others = [["We have told the buying team about the delay, and they are sorry."]] * 6
    clauses = ["We have told the buying team.", "And they are sorry."]
    fragments = ["We have told the buying", "Team about the delay.", "The team told we have."]
    assert shown([*others, *([text] for text in [*clauses, *fragments])]) == {others[0][0], *clauses}


def test_a_popular_value_in_lower_case_does_not_pass_for_fixed_text_in_a_rare_sentence():
    towns = [["> hi", f"we have a table in {town} for you."] for town in [*map(str.lower, SURNAMES), *["london"] * 9]]
    rare = [["> hi", "london, we have a table."]] * 2 + [["> hi", "for you, we have a table."]] * 2
    assert shown([*towns, *rare]) == {
        "we have a table in {location} for you.",
        "for you, we have a table.",
    }


def test_two_conversations_with_the_same_name_in_a_sentence_are_no_evidence():
    words = [["> My husband is ill, and I have noted your reply.", "Okay."]] * 8

    def noted(*names):
        return shown([*words, *([f"{name}, I have noted your husband is ill."] for name in names)]) - {"Okay."}

    assert not noted("Olivia", "Olivia")
    assert noted("Olivia", "Ingrid") == {"{customer_name}, I have noted your husband is ill."}


def test_a_name_that_is_a_whole_sentence_is_not_spelt_out():
    venues = [["> Where?", "It is held at Harbour Music Hall."]] * 3 + [["> Is it at a harbour music hall?"]] * 6
    assert "Harbour Music Hall." not in shown([*venues, *[["> Where?", "Harbour Music Hall."]] * 2])


PASTED = ["Switch the hub off.", "Take its cord out of the outlet.", "Switch the hub on.", "Wait for the green lamp."]
USUAL = [[step.replace("outlet", "hub").removesuffix(".") + " now."] for step in PASTED] * 6


@pytest.mark.parametrize(("customers", "is_shown"), [(2, False), (3, True)])
def test_a_pasted_procedure_may_have_an_ordinary_word_that_few_customers_were_sent(customers, is_shown):
    assert (PASTED[1] in shown([*USUAL, *[PASTED] * customers])) == is_shown


@pytest.mark.parametrize(
    "conversations",
    [
        pytest.param([[PASTED[1]]] * 5, id="by itself"),
        pytest.param([["> Which outlet?", *PASTED]] * 5, id="from the customer"),
        pytest.param([PASTED] * 5 + [[PASTED[0], *PASTED[2:]]] * 12, id="typed into a macro"),
        pytest.param([[step.lower() for step in PASTED]] * 5, id="without capitals"),
    ],
)
def test_such_a_word_is_not_shown_where_it_may_be_about_the_customer(conversations):
    assert not any("outlet" in wording for wording in shown([*USUAL, *conversations]))


BALANCE = "Your balance is $4,310 and the door code is 77."


@pytest.mark.parametrize(
    "opening",
    [["> Hi", "Hello Maria, what can I do?"], ["> My name is Maria."], ["> Maria here", "Hi.", "Thanks, Maria."]],
)
def test_chats_with_one_name_and_no_id_count_as_one_customers(opening):
    others = [["> Hi", f"Your balance is ready and the door code is {word}."] for word in ("ready", "here")] * 6
    assert not any("4,310" in wording for wording in shown([*others, *[[*opening, "> And?", BALANCE]] * 12]))


def test_an_agents_name_or_a_customer_id_keeps_namesakes_apart():
    assert BALANCE in shown([["> Hi", "Hello, my name is Maria.", BALANCE, "Thanks, Maria"]] * 12)
    table = chats([["> My name is Maria.", BALANCE]] * 12)
    assert BALANCE in shown(table.with_columns(customer_id="conversation_id"))


def test_without_capitals_a_word_that_many_customers_are_sent_is_not_taken_for_a_name():
    usual = [[f"your reservation is {state}"] for state in ("made", "ready", "confirmed")] * 8
    assert "the reservation is ready" in shown([*usual, *[["the reservation is ready"]] * 2, *[["the end"]] * 6])


def test_without_capitals_a_popular_word_that_customers_supply_may_still_be_a_value():
    usual = [["> is it united", f"united has a {thing} for you"] for thing in ("seat", "flight", "ticket")] * 8
    rare = [["> is it united", "you have a seat for united"]] * 2
    assert "you have a seat for united" not in shown([*usual, *rare, *[["> hi", "you have a seat"]] * 30])


@pytest.mark.parametrize(("customers", "is_stored"), [(9, False), (10, True)])
def test_a_word_in_no_dictionary_enters_the_vocabulary_only_with_ten_customers(customers, is_stored):
    sample = sample_of(chats([["your parcel is ready to collect from zorbix"]] * customers))
    assert ("zorbix" in sample.vocabulary.words) == is_stored


def test_two_conversations_with_the_same_unlisted_name_in_a_sentence_are_no_evidence():
    words = [["> my husband is ill, and i have noted your reply", "okay"]] * 8
    assert shown([*words, *[["i have noted your husband is ill nkechi"]] * 2]) == {"okay"}
