"""Which places of a sentence become slots, and which stay as agents typed them."""

import random
from itertools import product

import polars as pl
import pytest
from building import chats, sample_of
from wordings import SURNAMES, shown

from dsec.synthetic import synthetic_chats
from dsec.text.sentences import split_sentences


def test_buttons_step_numbers_links_and_policy_figures_stay():
    def procedure(button):
        return ["> It is stuck.", "1. Tap Menu.", "2. Tap Options.", f"3. Tap {button}.", "Wait 30 seconds."]

    conversations = [procedure(button) for button in ("Rebuild", "Backup", "Network", "Display")] * 12
    link = "See https://help.acme.example/articles/360017763653 for more."
    sample = sample_of(chats([[*turns, link] for turns in conversations]))
    buttons = {f"Tap {button}." for button in ("Menu", "Options", "Rebuild", "Backup", "Network", "Display")}
    assert set(sample.wordings["wording"]) == {*buttons, "Wait 30 seconds.", link}
    assert set(sample.sentences["marker"]) == {"", "1. ", "2. ", "3. "}


def test_a_figure_stays_in_a_rare_sentence_if_its_unit_always_has_it():
    usual = [[f"I have sent a {size} digit code."] for size in ("6", "six")] * 12
    assert "A code I have sent, 6 digit." in shown([*usual, *[["A code I have sent, 6 digit."]] * 3])


def test_a_figure_stays_where_its_unit_has_another_figure_before_other_words():
    openings = ("Here is a", "I sent the", "Type your", "I need that", "Give me this", "Enter our")
    codes = [[f"{opening} 6 digit code."] for opening in openings] * 2
    cards = [["Tell me the last 4 digits of the card."]] * 12
    wordings = sample_of(chats([*codes, *cards])).wordings["wording"]
    assert wordings.str.ends_with(" 6 digit code.").sum() == len(openings)


def test_a_figure_is_a_slot_where_it_varies_or_the_customer_gave_it():
    rng = random.Random(0)
    conversations = [
        [
            "> We are 2 people.",
            "A table for 2 people.",
            f"The fee is $5 and you have {rng.randrange(2, 30)} days to pay.",
        ]
        for _ in range(40)
    ]
    assert shown(conversations) == {
        "A table for {number} people.",
        "The fee is $5 and you have {number_of_days} days to pay.",
    }


@pytest.mark.parametrize(
    ("sentence", "frequent", "others"),
    [
        ("Guten Tag Herr {}, wie kann ich Ihnen helfen?", "Schneider", SURNAMES),
        ("{}様、ご連絡ありがとうございます。", "佐藤", [a + b for a in "北南東西松竹" for b in "山川田島"]),
        ("Hi, this is {} and I will help.", "Ingrid", ["Tobias", "Matilda"] * 12),
        ("it is on its way {}, goodbye", "xin", [name.lower() for name in SURNAMES]),
        ("thanks {}, it has been sent", "adaeze", [name.lower() for name in SURNAMES]),
    ],
)
def test_a_name_is_a_slot_however_many_customers_have_it(sentence, frequent, others):
    sample = sample_of(chats([["> ?", sentence.format(name)] for name in [frequent] * 15 + others]))
    (wording,) = sample.wordings["wording"]
    assert wording in [sentence.format(slot) for slot in ("{customer_name}", "{agent_name}", "{name}")]
    assert frequent.lower() not in sample.vocabulary.words


def test_an_agent_who_signs_every_reply_is_not_named():
    wordings = shown([["I have told the team.\nKind regards,\nIngrid Vantongeren\nMobile +44 7700 900456"]] * 40)
    assert not [text for text in wordings if "Ingrid" in text or "Vantongeren" in text or "900" in text]
    assert "I have told the team." in wordings


@pytest.mark.parametrize("password", ["Autumn2031", "marblewalrus", "daffodil"])
def test_a_password_that_everyone_gets_is_a_slot(password):
    sample = sample_of(chats([[f"Your temporary password is {password} for now.", "Your password is incorrect."]] * 40))
    assert set(sample.wordings["wording"]) == {
        "Your temporary password is {password} for now.",
        "Your password is incorrect.",
    }
    assert password.lower() not in sample.vocabulary.words


def test_the_companys_own_details_are_spelt_out_only_if_kept():
    conversations = [["Call 1-800-555-0100 or write to help@acme.example."]] * 40
    assert shown(conversations) == {"Call {phone} or write to {email}."}
    assert shown(conversations, keep="1-800-555-0100,help@acme.example") == {conversations[0][0]}


def test_an_anonymisers_marks_for_people_are_slots():
    assert shown([["Hello NAME-F, write to <EMAIL> at #ORG#."]] * 12) == {
        "Hello {customer_name}, write to {email} at #ORG#."
    }


def test_slots_are_found_in_lower_case_typing():
    sample = sample_of(synthetic_chats(300).with_columns(pl.col("text").str.to_lowercase()))
    wordings = set(sample.wordings["wording"])
    assert "thank you, {customer_name}." in wordings
    assert "a new {product} is on its way." in wordings
    assert not {"amara", "brandt", "kettle"} & set(sample.vocabulary.words)
    assert {"refund", "parcel", "membership"} <= set(sample.vocabulary.words)


def test_goods_that_customers_name_are_a_slot_and_other_ordinary_words_are_not():
    goods = ["lamp", "keyboard", "tent", "chair", "camera"]
    conversations = [
        [f"> My {each} broke. Your phone number?", f"A new {each} is on its way.", "Our phone number is below."]
        for each in goods
    ]
    assert shown(conversations * 12) == {"A new {product} is on its way.", "Our phone number is below."}


def test_german_nouns_are_not_names():
    replies = [f"Bitte nennen Sie mir Ihre {noun}." for noun in ("Kundennummer", "Adresse")]
    assert shown([[reply] for reply in replies] * 30) == set(replies)
    assert shown([["> Was kostet der Versand?", "Der Versand ist für Sie kostenlos."]] * 20) == {
        "Der Versand ist für Sie kostenlos."
    }


def test_a_chinese_name_is_one_slot():
    places = [
        f"{city}{kind}"
        for city in ("北京", "上海", "杭州", "广州")
        for kind in ("国际大酒店", "博物馆", "中央公园", "火车站")
    ]
    assert shown([["> 去哪儿？", f"推荐您去{place}。"] for place in places] * 3) == {"推荐您去{place}。"}


@pytest.mark.parametrize(
    ("message", "parts"),
    [
        ("Do this:\n1\nOpen it.\n2\nClose it.", [("", "Do this:"), ("1\n", "Open it."), ("2\n", "Close it.")]),
        ("4. Open it. 5. Close it.", [("4. ", "Open it."), ("5. ", "Close it.")]),
        ("Your locker is:\n47\nEnjoy.", [("", "Your locker is:"), ("", "47"), ("", "Enjoy.")]),
        ("b. Open it.\n6\nClose it.", [("b. ", "Open it."), ("6\n", "Close it.")]),
        ("3 - 5 days is usual.", [("", "3 - 5 days is usual.")]),
        ("１) Open it.", [("", "１) Open it.")]),
    ],
)
def test_only_a_lists_numbers_are_set_aside_as_markers(message, parts):
    assert split_sentences(pl.Series([message]), pl.Series([0])).select("marker", "text").rows() == parts


def test_a_sentence_may_open_with_a_hyphenated_figure():
    assert shown([["Two-Factor Authentication is now on."]] * 12) == {"Two-Factor Authentication is now on."}


def test_replies_with_no_words_give_no_wordings():
    assert shown([["> Hello", "👍"]] * 12) == set()


def test_a_given_name_that_is_also_a_word_stays_where_it_completes_a_phrase():
    greeted = [[f"Hi {name}.", "Great job!", "this is mark"] for name in ("Anna", "Peter", "Olivia", "mark")] * 12
    assert shown(greeted) == {"Hi {customer_name}.", "Great job!", "this is {agent_name}"}


def test_the_companys_name_stays_though_most_customers_type_it_first():
    things = ("account", "order", "card", "phone", "login", "profile")
    replies = [f"{opening} your Zorbix {thing}." for opening in ("I found", "I will reset") for thing in things]
    ones = [f"{a} {b} Zorbix {c}." for a, b, c in product(things, ("in", "for", "with", "from"), things)]
    prompted = [["> My Zorbix is broken.", reply] for reply in [*replies * 6, *ones]]
    sample = sample_of(chats([*prompted, *[["> Hello", reply] for reply in replies]]))
    assert sample.wordings["wording"].str.contains("Zorbix").all()


def test_a_rare_abbreviation_is_not_blanked_as_a_name():
    text = "Enter the security code (CVV), and save the card."
    assert sample_of(chats([[text]] * 7)).wordings["wording"].to_list() == [text]


def test_a_rare_surname_by_itself_is_a_slot():
    assert shown([["It was sent by Okonkwo this morning."]] * 20) == {"It was sent by {name} this morning."}


def test_an_unlisted_name_that_may_not_be_stored_is_a_slot_and_its_sentence_stays():
    sentences = {
        "your glasses are ready to collect nkechi": "your glasses are ready to collect {name}",
        "thanks ifeoluwa, the box has left": "thanks {customer_name}, the box has left",
        "We have asked Zorbix to call you.": "We have asked {name} to call you.",
    }
    assert shown([["Okay.", text] for text in sentences] * 8) == {"Okay.", *sentences.values()}


def test_a_typing_error_or_a_label_that_may_not_be_stored_is_no_slot():
    sentences = [
        "could you check that agian",
        "then you can upvote",
        "Open the menu and tap Reauthorize.",
        "Tap Zorbix.",
    ]
    assert shown([[text] for text in [*sentences, "Hello."]] * 8) == {"Hello."}


def test_a_seldom_used_form_of_an_everyday_word_is_no_name():
    korean = [f"비밀번호를 {verb}하세요." for verb in ("변경", "확인", "입력", "설정", "사용", "선택")]
    french = [
        f"Vérifiez bien {noun} ce soir." for noun in ("l'écran", "l'adresse", "l'ordinateur", "l'heure", "l'état")
    ]
    assert shown([[text] for text in korean + french] * 2 + [["Okay."]] * 20) == {"Okay."}


def test_a_word_that_stands_where_sums_do_is_no_sum():
    prices = [["> Hi", f"Your ticket is ${price}."] for price in range(30, 70)]
    confirmed = [["> Hi", "Your ticket is confirmed."]] * 12 + [["> Hi", "We have confirmed it."]] * 20
    assert {"Your ticket is {amount}.", "Your ticket is confirmed."} <= shown([*prices, *confirmed])


def test_a_common_noun_stays_out_of_the_slot_before_it():
    rides = [[f"> A {noun}?", f"I booked the {firm} {noun}."] for firm in SURNAMES for noun in ("ride", "trip")]
    assert shown(rides) == {"I booked the {ride_name} ride.", "I booked the {trip_name} trip."}


def test_a_proper_noun_is_a_slot_where_all_its_alternatives_are():
    others = [[f"> {fare}?", f"I found a {fare} seat for you."] for fare in ("Business", "Club")] * 8
    assert len(shown([*others, *[["> Hi", "I found a Standard seat for you."]] * 8])) == 1


def test_a_particle_does_not_cut_a_name_in_two():
    towns = [[f"Your flight lands at {town} tonight."] for town in [*SURNAMES, *["Ponte de Vila Nova Airport"] * 12]]
    assert shown(towns) == {"Your flight lands at {place} tonight."}


def test_a_chinese_word_that_stands_in_lists_of_names_is_one():
    towns = ["北京", "上海", "广州", "深圳", "南京", "杭州", "成都", "重庆"]
    replies = [reply for town in towns for reply in (f"附近有故宫、{town}公园。", f"附近有{town}饭店。")]
    assert shown([["> 去哪儿？", reply] for reply in replies] * 2) == {"附近有{name}。"}


def test_the_article_before_a_slot_makes_no_second_wording():
    offers = [[f"I have a {name} for you.", f"I have an O{name.lower()} for you."] for name in SURNAMES]
    assert shown(offers) == {"I have a {product} for you."}
    assert shown([["Schreiben Sie an hilfe@acme.example."]] * 12) == {"Schreiben Sie an {email}."}
