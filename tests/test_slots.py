"""Which places of a sentence become slots, and which stay as agents typed them."""

import random
from itertools import product

import polars as pl
import pytest
from building import chats, sample_of

from dsec.synthetic import synthetic_chats
from dsec.text.sentences import split_sentences

SYLLABLES = ["bor", "dal", "fen", "gri", "hol", "kas", "lum", "mor", "nev", "pry"]
SURNAMES = [f"{first}{second}".title() for first in SYLLABLES for second in SYLLABLES[:4]]


def shown(conversations, **settings):
    """The wordings that a template could have."""
    table = conversations if isinstance(conversations, pl.DataFrame) else chats(conversations)
    return set(sample_of(table, **settings).wordings.filter("eligible")["wording"])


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


def test_a_policy_that_has_changed_is_shown_with_its_latest_figure_only():
    def days(*counts):
        return [["> When?", f"It arrives within {figure} days."] for figure, count in counts for _ in range(count)]

    assert shown(days((7, 40), (3, 6))) == {"It arrives within 7 days."}
    assert "It arrives within 7 days." in shown(days((7, 100), (30, 10), (7, 100), (30, 1)))
    assert shown(days((7, 40), (3, 12))) == {"It arrives within 3 days."}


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


def test_conversations_that_share_an_identifier_are_one_customers():
    def chat(address):
        return [f"> I am {address}", "You owe $731.40 in all."]

    assert shown([chat("one@post.example")] * 20 + [["Hello."]] * 6) == {"Hello."}
    assert "You owe $731.40 in all." in shown([chat(f"a{number}@post.example") for number in range(20)])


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


def test_no_wording_loses_a_closing_bracket_to_a_slot():
    towns = ["北京", "上海", "广州", "深圳", "南京", "杭州", "成都", "重庆", "天津", "武汉", "西安", "苏州"]
    replies = [reply for town in towns for reply in (f"可以去小馆（{town}店）。", f"附近有{town}饭店。")]
    assert shown([["> 去哪儿？", reply] for reply in replies] * 2) == {"附近有{name}。"}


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


def test_both_figures_of_a_range_are_named_for_their_unit():
    waits = [[f"Tracking takes {days} to {days + 3} business days."] for days in range(2, 30)]
    assert shown(waits) == {"Tracking takes {number_of_days} to {number_of_days} business days."}


def test_the_companys_name_stays_though_most_customers_type_it_first():
    things = ("account", "order", "card", "phone", "login", "profile")
    replies = [f"{opening} your Zorbix {thing}." for opening in ("I found", "I will reset") for thing in things]
    ones = [f"{a} {b} Zorbix {c}." for a, b, c in product(things, ("in", "for", "with", "from"), things)]
    prompted = [["> My Zorbix is broken.", reply] for reply in [*replies * 6, *ones]]
    sample = sample_of(chats([*prompted, *[["> Hello", reply] for reply in replies]]))
    assert sample.wordings["wording"].str.contains("Zorbix").all()


def test_a_slot_before_a_noun_is_named_for_it():
    apps = [[f"To repair your account on the {app} app, tap Repair."] for app in (*SURNAMES, *["#ORG#"] * 50)]
    hotels = [[f"Alright, the {name} ticks all of your boxes."] for name in SURNAMES]
    assert shown([*apps, *hotels]) == {
        "To repair your account on the #ORG# app, tap Repair.",
        "To repair your account on the {app_name} app, tap Repair.",
        "Alright, the {name} ticks all of your boxes.",
    }


def test_a_rare_abbreviation_is_not_blanked_as_a_name():
    text = "Enter the security code (CVV), and save the card."
    assert sample_of(chats([[text]] * 7)).wordings["wording"].to_list() == [text]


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


def test_a_rare_surname_by_itself_is_a_slot():
    assert shown([["It was sent by Okonkwo this morning."]] * 20) == {"It was sent by {name} this morning."}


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


def test_two_conversations_with_the_same_unlisted_name_in_a_sentence_are_no_evidence():
    words = [["> my husband is ill, and i have noted your reply", "okay"]] * 8
    assert shown([*words, *[["i have noted your husband is ill nkechi"]] * 2]) == {"okay"}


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


def test_only_a_person_who_is_spoken_to_is_the_customer():
    sentences = {
        "Alright, Dr. {} is free then.": "name",
        "You have tickets to see {} tonight.": "name",
        "Anything else, {}?": "customer_name",
        "Kind regards,\n{}": "agent_name",
    }
    names = iter(["Olivia", "Ingrid", "Tobias", "Matilda", "Gustav", "Henrik", "Sabine", "Rupert"])
    conversations = [["Okay.", text.format(next(names))] for text in sentences for _ in range(2)]
    assert shown(conversations * 6) >= {text.format(f"{{{slot}}}").split("\n")[-1] for text, slot in sentences.items()}


def test_a_slot_is_named_by_a_noun_and_never_by_a_verb():
    sentences = {
        "Please share {} with us.": "reference",
        "Our {} come in all sizes.": "name",
        "One is {} in town.": "name",
        "Please confirm: {} tonight.": "name",
        "The event name is {} for now.": "event_name",
        "We met at the '{}' last week.": "place",
    }
    for number, (text, slot) in enumerate(sentences.items()):
        values = SURNAMES if number else [f"K{value}" for value in range(40)]
        assert shown([[text.format(value)] for value in values]) == {text.format(f"{{{slot}}}")}


def test_a_code_among_phone_numbers_is_a_phone_number():
    assert shown([[f"Ring them on {number}."] for number in ("020 7946 0018", "020 7946 0019", "79460020")] * 4) == {
        "Ring them on {phone}."
    }


def test_the_article_before_a_slot_makes_no_second_wording():
    offers = [[f"I have a {name} for you.", f"I have an O{name.lower()} for you."] for name in SURNAMES]
    assert shown(offers) == {"I have a {product} for you."}
    assert shown([["Schreiben Sie an hilfe@acme.example."]] * 12) == {"Schreiben Sie an {email}."}
