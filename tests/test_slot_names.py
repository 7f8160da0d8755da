"""The name that each slot gets, which tells an agent what to type."""

from wordings import SURNAMES, shown


def test_both_figures_of_a_range_are_named_for_their_unit():
    waits = [[f"Tracking takes {days} to {days + 3} business days."] for days in range(2, 30)]
    assert shown(waits) == {"Tracking takes {number_of_days} to {number_of_days} business days."}


def test_a_slot_before_a_noun_is_named_for_it():
    apps = [[f"To repair your account on the {app} app, tap Repair."] for app in (*SURNAMES, *["#ORG#"] * 50)]
    hotels = [[f"Alright, the {name} ticks all of your boxes."] for name in SURNAMES]
    assert shown([*apps, *hotels]) == {
        "To repair your account on the #ORG# app, tap Repair.",
        "To repair your account on the {app_name} app, tap Repair.",
        "Alright, the {name} ticks all of your boxes.",
    }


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
