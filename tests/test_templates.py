"""What a support lead reads: whole replies, chosen for the typing that they save, with true counts."""

import random
from itertools import product

import numpy as np
import polars as pl
import pytest
from building import build_here, chats, sample_of, texts_of

import dsec
from dsec.arrays import unit_rows
from dsec.clustering.guide_targets import make_targets
from dsec.clustering.initialisation import make_examples
from dsec.clustering.smoothing import smoothed
from dsec.config import Settings
from dsec.embeddings.pretrained import ENGLISH, MULTILINGUAL, PretrainedEncoder
from dsec.mining.sentence_embeddings import sentence_vectors
from dsec.synthetic import synthetic_chats
from dsec.training.process_group import ALONE

STEPS = [
    "To pair the sensor again, follow these steps:",
    "1. Open the menu on your hub.",
    "2. Choose Accessories.",
    "3. Hold the grey button for 5 seconds.",
    "4. Wait until the lamp turns green.",
]
RESET = [
    "Unplug the hub from the wall.",
    "Hold the grey button on its back.",
    "Plug it in while you keep the button down.",
    "Wait until the lamp turns green.",
    "Sign in with your account again.",
]
OPPOSITES = [
    ("We will call you tomorrow about this.", "You will call us tomorrow about this."),
    ("Your refund was approved this morning.", "Your refund was not approved this morning."),
    ("Siparişiniz bugün iptal edildi.", "Siparişiniz bugün iptal edilmedi."),
]
STARTS, PAPERS = ("delivery", "arrival", "its delivery"), ("receipt", "original receipt", "sales receipt")
THANKS, ENDINGS = ("Thanks", "Thank you"), (" Help", " today", " again", " Support", " by chat")
OWNERS, THINGS = ("The", "Your", "That", "Our"), ("parcel", "letter", "box", "driver")
STATES, PLACES = ("waits at the", "left the", "reached the", "is stuck at the"), ("depot", "office", "border", "shop")
BRACES = "Type {code} into the box, braces and all."


def support_chats(separator=None):
    """One procedure, sent in pieces or else joined to its neighbours, among replies that differ in little."""
    rng, conversations = random.Random(0), []
    for number in range(120):
        opener = rng.choice(["Sure.", "Yes.", "I see.", "Alright."])
        run = [opener, *STEPS] if number % 2 else [opener, BRACES]
        outcomes = [turn for pair in OPPOSITES for turn in ("> Any news?", pair[rng.random() < 0.35])]
        conversations.append(["> It does not work.", *([separator.join(run)] if separator else run), *outcomes])
    return chats(conversations)


def texts_for(runs, folder):
    return texts_of(build_here(chats([["> It does not work.", *run] for run in runs]), folder))


@pytest.fixture(scope="module")
def pool(demo_pool):
    return dsec.Pool.load(demo_pool)


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    return build_here(support_chats(), tmp_path_factory.mktemp("scripted"))


@pytest.mark.parametrize(
    "text",
    [
        "Your refund of {amount} will arrive within 7 to 10 business days.",
        "You can follow any order at https://help.northwind.example/orders.",
        "Hello, thanks for contacting Northwind. How can I help you today?",
        "A new {product} is on its way. The tracking number is {tracking_number}.",
    ],
)
def test_what_varies_is_a_slot_and_what_does_not_stays(pool, text):
    assert text in texts_of(pool)


def test_paraphrases_become_variants_and_the_pool_is_not_padded(pool):
    (choice,) = [template for template in pool.templates if "replacement or a refund" in template.text]
    assert len(choice.variants) == 1
    assert choice.support == len(synthetic_chats(400).filter(label="offer_choice"))
    assert len(pool.templates) < pool.models.settings.size


def test_a_procedure_comes_out_once_and_whole_and_short_replies_not_at_all(scripted):
    expected = {
        "\n".join(STEPS),
        BRACES.replace("{", "{{").replace("}", "}}"),
        *(t for pair in OPPOSITES for t in pair),
    }
    assert set(texts_of(scripted)) == expected


def test_a_procedure_is_not_repeated_with_an_introduction_and_no_introduction_stands_alone(tmp_path):
    introduction, *steps = STEPS
    longer = [f"I am sorry about the sensor, and this usually helps with that. {introduction}", *steps]
    runs = [steps] * 60 + [longer] * 20 + [["To change your plan, do as I write below:"]] * 20
    texts = texts_for(runs, tmp_path)
    assert sum(steps[0] in text for text in texts) == 1
    assert not any(text.endswith(":") for text in texts)


def test_procedures_that_share_steps_each_come_out_whole_and_pleasantries_once(tmp_path):
    shared = ["1. Go to the start screen of your hub.", "2. Open the menu at the bottom of the screen."]
    endings = [
        ["3. Choose Accessories.", "4. Hold the grey button until the lamp turns green."],
        ["3. Choose Billing.", "4. Enter the number of your new card and save it."],
    ]
    procedures = [[*shared, *ending] for ending in endings]
    unnumbered = [step[3:] for step in procedures[1]]
    thanks, offer = "Thank you for the information.", "I will be more than happy to assist you."
    runs = [procedures[0]] * 50 + [procedures[1]] * 25 + [unnumbered] * 8
    runs += [[thanks]] * 60 + [[offer]] * 60 + [[thanks, offer]] * 10 + [["I will be happy to assist you."]] * 4
    texts = texts_for(runs, tmp_path)
    assert set(texts) == {*map("\n".join, procedures), thanks, offer}


def test_a_procedure_goes_on_past_a_step_that_often_ends_other_replies(tmp_path):
    other = ["Open the menu on your phone and choose the hub.", RESET[3]]
    texts = texts_for([RESET] * 12 + [other] * 30, tmp_path)
    assert sorted(texts) == sorted(["\n".join(RESET), "\n".join(other)])


def test_a_procedure_whose_later_steps_may_not_be_shown_is_not_offered_in_part(tmp_path):
    unusual = [*RESET[:3], "Wait until the lamp turns greenishly bright.", *RESET[3:]]
    words = [[" ".join(step.removesuffix(".") for step in RESET) + "."]] * 6
    texts = texts_for([unusual] * 5 + words, tmp_path)
    assert texts
    assert not any("\n" in text and text.startswith(RESET[0]) for text in texts)


def test_a_procedure_does_not_take_in_a_remark_that_few_of_its_uses_have(tmp_path):
    remark = "Do let me know how that goes for you, and take your time."
    assert texts_for([RESET] * 14 + [[*RESET, remark]] * 6, tmp_path)[0] == "\n".join(RESET)


def test_what_always_follows_a_procedures_steps_is_no_template_by_itself(tmp_path):
    sequel = "The pairing will now begin, and it may take a while."
    assert sequel not in texts_for([STEPS] * 40 + [[*STEPS, sequel]] * 14, tmp_path)


def test_a_step_that_is_sometimes_sent_alone_is_no_template(tmp_path):
    step, other = STEPS[3].removeprefix("3. "), "Your parcel left our depot today."
    lists = [[f"1. {' '.join(words)} shop.", f"2. {step}"] for words in product(OWNERS, THINGS, STATES[:1])]
    assert texts_for([*lists, *[[step]] * 12, *[[other]] * 12], tmp_path) == [other]


def test_no_template_opens_with_a_stray_full_stop(tmp_path):
    runs = [[". We ask for your understanding in this."]] * 12 + [["We ask for your understanding in this."]]
    assert not any(text.startswith(".") for text in texts_for([*runs, *[RESET] * 12], tmp_path))


def test_a_reply_that_always_follows_a_short_apology_is_a_template_without_it(tmp_path):
    report = "I will tell our buying team, so that they keep more of these in stock."
    apologies = ["Oh, how annoying!", "I am very sorry.", "That is a pity.", "What a shame!", "Sorry about that."]
    runs = [[f"{apology} {report}"] for apology in apologies] * 2 + [["Your parcel left our depot today."]] * 10
    assert texts_of(build_here(chats(runs), tmp_path, {"size": 1})) == [report]


def test_a_rare_pleasantry_comes_after_a_reply_with_a_subject_that_saves_a_little_less(tmp_path):
    pleasantry, reply = "I wish you a wonderful rest of the evening!", "Your voucher is valid until the spring."
    about = [["> My voucher, is it valid?", reply, "> So the voucher is valid until spring?"]] * 8
    others = [["> It does not work.", *STEPS, "> Thanks."]] * 600 + [["> That is all.", pleasantry]] * 8
    assert texts_of(build_here(chats([*about, *others]), tmp_path, {"size": 2})) == ["\n".join(STEPS), reply]


def test_a_list_number_that_is_in_no_count_is_left_out(tmp_path):
    assert texts_for([[*RESET[:3], f"6. {RESET[3]}", RESET[4]]] * 12, tmp_path) == ["\n".join(RESET)]


@pytest.mark.parametrize("model", [ENGLISH, MULTILINGUAL])
def test_the_companys_name_does_not_make_two_replies_one(tmp_path, model):
    thanks, seen = "Thanks for contacting QZX-Trix.", "I can see that you have contacted us regarding QZX-Trix."
    variations = [f"{opening} for contacting QZX-Trix{ending}." for opening in THANKS for ending in ENDINGS]
    runs = [[thanks]] * 20 + [[seen]] * 12 + [[text] for text in variations] * 2
    pool = build_here(chats([["> It does not work.", *run] for run in runs]), tmp_path, {"guide.pretrained": model})
    assert {template.text: template.support for template in pool.templates}[seen] == 12


def test_the_model_reads_a_templates_rare_paraphrases_before_other_rare_sentences():
    refund = "I have started your refund, and it will be back on your card within a week."
    rewordings = [
        f"{opening} your refund, {link} the money should be back on your card {when}."
        for opening in ("I have now started", "I just processed", "We have issued")
        for link in ("so", "and")
        for when in ("in a week", "within the week")
    ]
    others = [f"{' '.join(words)}." for words in product(OWNERS, THINGS, STATES, PLACES)]
    runs = [[refund]] * 6 + [[text] for text in [*rewordings, *others]]
    encoder, read = PretrainedEncoder(ENGLISH), []

    def encode(texts):
        read.extend(texts["text"])
        return encoder.encode(texts["text"].to_list(), ALONE)

    sentence_vectors(sample_of(chats(runs)), encoder, 100, encode)
    assert set(rewordings) <= set(read)
    assert len(read) <= 100


def test_a_policy_that_is_never_sent_twice_gets_a_template_of_sentences_that_were(tmp_path):
    windows = [f"You {can} return it within 30 days of {start}." for can in ("can", "may") for start in STARTS]
    receipts = [f"Please {bring} the {paper} with you." for bring in ("bring", "take") for paper in PAPERS]
    policies = [f"{window} {receipt}" for window in windows for receipt in receipts]
    texts = texts_of(build_here(chats([["> Can I return it?", policy] for policy in policies]), tmp_path))
    assert texts[0] in policies


def test_counts_and_savings_are_those_of_the_replies_that_a_template_could_replace(scripted):
    first, said = scripted.templates[0], support_chats()["text"].to_list()
    typed = sum(len(step.lstrip("1234. ")) for step in STEPS)
    assert (first.text, first.support, first.conversations, first.saved) == (
        "\n".join(STEPS),
        60,
        60,
        60 * (typed - 10),
    )
    support = {template.text: template.support for template in scripted.templates}
    assert [support[text] for pair in OPPOSITES for text in pair] == [
        said.count(text) for pair in OPPOSITES for text in pair
    ]


def test_assign_tells_opposites_apart_and_is_not_confident_about_another_reply(scripted):
    ids = {template.text: template.template_id for template in scripted.templates}
    texts = [text for pair in OPPOSITES for text in pair]
    assert [answer.template_id for answer in scripted.assign(texts)] == [ids[text] for text in texts]
    same, other = scripted.assign([texts[2], "Your refund was approved until this morning."])
    assert (same.confident, other.confident) == (True, False)


@pytest.mark.parametrize("separator", ["\n", " "])
def test_it_makes_no_difference_how_the_export_joins_messages(scripted, tmp_path, separator):
    def figures(built):
        return {" ".join(each.text.split()): (each.support, each.saved) for each in built.templates}

    assert figures(build_here(support_chats(separator), tmp_path, {"warmup.max_steps": 20})) == figures(scripted)


def test_a_long_reply_that_the_random_sample_would_miss_is_found_and_counted(tmp_path):
    rare = chats([["> It does not work.", *STEPS]] * 14).with_columns(
        conversation_id="rare" + pl.col("conversation_id")
    )
    table = pl.concat([synthetic_chats(1500).drop("label"), rare])
    built = build_here(table, tmp_path, {"sample_turns": 2000, "guide.pretrained": None})
    support = {template.text: template.support for template in built.templates}
    assert support["\n".join(STEPS)] == 14
    assert support["You can follow any order at https://help.northwind.example/orders."] == len(
        synthetic_chats(1500).filter(label="help_link")
    )
    assert built.version.manifest()["sample"]["turns"] < len(table) / 5


def test_the_saving_that_a_build_expects_is_found_on_new_chats(pool, demo):
    by_size, report = pool.version.manifest()["saving_by_size"], dsec.evaluate(pool, demo / "new/chats.csv")
    assert np.diff(by_size).min() >= 0
    assert report["typing_saved"] == pytest.approx(by_size[-1], abs=0.04)
    assert sum(report["replayed"]["pool"]["saved_by_topic"].values()) == pytest.approx(report["typing_saved"])
    assert report["replayed"]["pool"]["typing_saved_approved"] == 0


def test_agent_text_alone_is_enough(tmp_path):
    replies = synthetic_chats(200).drop_nulls("label").sample(fraction=1, shuffle=True, seed=0)
    texts = texts_of(build_here(replies.select("text"), tmp_path))
    assert "Thank you, {customer_name}. I have your account open now." in texts


def test_a_few_messages_of_several_lines_do_not_pass_for_conversations():
    alone = [[text] for text in synthetic_chats(100).filter(speaker="agent")["text"]]
    lines = [["\n".join(steps)] for steps in (STEPS, RESET)] * 10
    assert make_targets(sample_of(chats([*alone, *lines])), None, Settings()).strength < 0.2
    assert make_targets(sample_of(synthetic_chats(100).drop("label")), None, Settings()).strength == 1


def test_rare_wordings_draw_together_and_a_scripted_one_stays_where_it_is():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], 30)
    directions = unit_rows(np.eye(16)[groups] + rng.normal(0, 0.2, (60, 16)))
    result = smoothed(directions, np.array([100] + [1] * 59), strength=1)
    assert result[0] @ directions[0] > 0.99
    assert (result[1:] * np.eye(16)[groups[1:]]).sum(1).min() > 0.9 > (directions * np.eye(16)[groups]).sum(1).mean()


def test_min_conversations_counts_customers_where_they_are_known(tmp_path):
    table = chats([["> Hi", "We can do that.", "That we can do." if number < 4 else "We can."] for number in range(12)])
    regular = pl.col("conversation_id").is_in(["c0", "c1", "c2", "c3"])
    table = table.with_columns(customer_id=pl.when(regular & (pl.col("speaker") == "customer")).then(pl.lit("regular")))
    built = build_here(table, tmp_path, {"method": "dsec-paper", "warmup.max_steps": 20})
    assert sorted(texts_of(built)) == ["We can do that.", "We can."]


def test_singletons_are_trained_on_unless_dropped():
    sample = sample_of(chats([["We can do that."]] * 30 + [["That we can do."], ["Do that."], ["We do."]]))
    counts = {drop: make_examples(sample, None, None, Settings(drop_singletons=drop)).counts for drop in (False, True)}
    assert (counts[False] > 0).sum() > (counts[True] > 0).sum() == 1
