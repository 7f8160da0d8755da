import numpy as np
import polars as pl
import pytest
from scipy import sparse

from dsec.arrays import Ragged
from dsec.embeddings.pretrained import ENGLISH
from dsec.sameness.alignment import Fits, SentSentences, best_picks, find_fits
from dsec.sameness.embedders import PretrainedVectors, pretrained_embedder
from dsec.sameness.rule import Embeddings, compare_all, read_sentences, say_the_same, with_uses
from dsec.sameness.whole_texts import same_texts
from dsec.text.company_name import company_name


def read(texts, vectors=None):
    """Unless `vectors` are given, the embeddings are all the same, so that only the words can keep two apart."""
    return read_sentences(pl.Series(texts), Embeddings(np.array(vectors or [[1, 0]] * len(texts), np.float32), 0.75))


def verdict(template, said, cosine=1.0, uses=100):
    first = read([template])
    second = with_uses(read([said], [[cosine, np.sqrt(1 - cosine**2)]]), np.array([uses]))
    value, pair = compare_all(first, second).toarray().item(), np.array([0])
    assert say_the_same(first, second, pair, pair).item() == (value > 0)
    return value


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("We will text you.", "You will text us."),
        ("Your seat is by the window.", "Your seat is by the aisle."),
        ("Parking is included in the price.", "Parking is included in the price for guests who stay all week."),
        ("The landlord of the flat must pay the new tenant.", "The new tenant must pay the landlord of the flat."),
        ("Kartınız bugün gönderildi.", "Kartınız bugün gönderilmedi."),
        ("予約を変更できます。", "予約を変更できません。"),
    ],
)
def test_a_minimal_pair_contradicts_unless_it_is_a_passing_variation(template, said):
    assert verdict(template, said) == -1
    assert verdict(template, said, uses=1) == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("We have your size in stock.", "I looked, and we don't stock that size."),
        ("Switch the heater on at the wall.", "Find its wall socket and turn the heater off."),
        ("Your phone was unlocked by our team.", "Someone has locked this phone from abroad."),
        ("Ihr Gutschein ist leider ungültig.", "Der Gutschein bleibt weiterhin gültig."),
        ("Delivery takes 4 days.", "Delivery takes 6 days."),
        ("Buy 3 and pay for 2.", "Buy 2 and pay for 3."),
    ],
)
def test_a_negation_an_opposite_a_prefix_or_a_figure_contradicts_however_rare_the_wording(first, second):
    assert verdict(first, second, uses=1) == verdict(second, first, uses=1) == -1


def test_a_rewording_needs_the_cosine_of_a_paraphrase():
    pair = "I will send you a new cable.", "Another cable leaves our depot tonight."
    assert verdict(*pair, cosine=0.8) == pytest.approx(0.8)
    assert verdict(*pair, cosine=0.7) == 0


def test_courtesies_synonyms_and_names_make_no_difference_whatever_the_cosine():
    assert verdict("Thanks, can I help?", "Thank you {customer_name}, may I assist?", cosine=0.1) == 0.75


def test_a_slot_takes_any_figure_but_a_figure_does_not_fill_in_for_a_slot():
    assert verdict("Buy 3, get {number} free, save 5.", "Buy 3, get 1 free, save 5.") == 1
    assert verdict("It takes 4 days.", "It takes {number} days.") == -1


def test_a_translation_and_a_far_longer_sentence_are_unrelated():
    assert verdict("Your parcel has arrived.", "Votre colis est arrivé.") == 0
    assert verdict("It has arrived.", "It has arrived at the depot, where the driver will collect it.") == 0


def test_a_wording_is_deliberate_if_it_has_enough_uses_for_its_neighbours():
    sentences = read(["Lights on.", "Lights off.", "Lihgts on.", "Goodbye."], [[1, 0], [1, 0], [1, 0], [0, 1]])
    # The first three are neighbours, so each needs 3 x 2.5 uses. The last stands alone and needs 2.5.
    assert with_uses(sentences, np.array([8, 7, 1, 3])).deliberate.tolist() == [True, False, False, True]


STEPS = ["Lift the green lid.", "Empty the water tank.", "Rinse the paper filter.", "Dry every metal part."]


def same_text(template, other):
    """Each different sentence has a vector at right angles to all others."""
    axes = {}

    def embed(sentences):
        return Embeddings(np.eye(16, dtype=np.float32)[[axes.setdefault(each, len(axes)) for each in sentences]], 0.75)

    return same_texts([" ".join(template)], [" ".join(other)], embed).item()


def test_a_text_may_have_a_step_more_or_less():
    assert same_text(STEPS, STEPS) == pytest.approx(1)
    # The steps have 19, 21, 23 and 21 characters.
    assert same_text(STEPS, STEPS[1:]) == same_text(STEPS[1:], STEPS) == pytest.approx(65 / 84)
    assert same_text(STEPS, STEPS[2:]) == 0


def test_texts_differ_if_their_steps_are_in_another_order_or_one_contradicts():
    assert same_text(STEPS, [STEPS[1], STEPS[0], *STEPS[2:]]) == 0
    assert same_text(STEPS, [*STEPS[:3], "Oil every metal part."]) == 0
    assert same_text([*STEPS, STEPS[0]], [*STEPS, STEPS[0]]) == pytest.approx(1)


def test_no_texts_give_an_empty_table():
    assert same_texts([], ["Hello."], embed=None).shape == (0, 1)


def fits_of(*runs, slots=(0, 0, 0, 0)):
    """Fit a template of four sentences, each of 50 characters, to agents' runs of wordings.

    Wordings 0 to 3 are its sentences, 4 is unrelated, 5 contradicts sentence 2, and 6 is a shorter paraphrase of it.
    """
    verdicts = np.eye(4, 7, dtype=np.float32)
    verdicts[2, 5:] = -1, 0.8
    wordings, sizes = np.concatenate(runs), [len(run) for run in runs]
    said = SentSentences(wordings, np.where(wordings == 6, 30, 50), np.repeat(np.cumsum(sizes), sizes))
    template = Ragged.of_lengths(np.arange(4), np.array([4]))
    return find_fits(template, np.full(4, 50), np.array(slots), sparse.csr_matrix(verdicts), said)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        pytest.param([[4, 0, 1, 2, 3, 4]], [(1, 5, 200 - 10)], id="whole, inside a longer reply"),
        pytest.param([[0, 1, 4, 2, 3]], [(0, 5, 200 - 10)], id="a step more"),
        pytest.param([[0, 1, 3]], [(0, 3, 150 - 10 - 10)], id="a step less, which is deleted"),
        pytest.param([[1, 2, 3]], [(0, 3, 150 - 10 - 10)], id="without the first step"),
        pytest.param([[0, 1, 4, 3]], [(0, 4, 150 - 10 - 10)], id="another step"),
        pytest.param([[0, 1, 6, 3]], [(0, 4, 180 - 10)], id="a shorter paraphrase saves its own length"),
        pytest.param([[0, 1, 2, 3] * 2], [(0, 4, 190), (4, 8, 190)], id="twice"),
        pytest.param([[0, 1, 5, 3]], [], id="a contradicting step"),
        pytest.param([[0, 1]], [], id="half"),
        pytest.param([[3, 2, 1, 0]], [], id="backwards"),
        pytest.param([[0, 1], [2, 3]], [], id="the customer speaks in between"),
    ],
)
def test_the_stretches_that_a_procedure_fits_and_what_it_saves(runs, expected):
    fits = fits_of(*runs)
    assert list(zip(fits.starts, fits.ends, fits.savings, strict=True)) == expected


def test_each_slot_costs_two_characters_and_the_cosine_is_the_mean():
    fits = fits_of([0, 1, 6, 3], slots=(1, 0, 0, 2))
    assert fits.savings.tolist() == [180 - 10 - 3 * 2]
    assert fits.cosines.tolist() == pytest.approx([0.95])


@pytest.mark.parametrize(("long_one_saves", "picked"), [(90, [2, 1]), (110, [0])])
def test_the_best_picks_do_not_overlap_and_save_the_most_together(long_one_saves, picked):
    starts, ends, savings = np.array([(0, 4, long_one_saves), (2, 4, 40), (0, 2, 60), (5, 6, -3)]).T
    assert best_picks(Fits(np.arange(5), starts, ends, savings.astype(float), np.ones(4))).tolist() == picked


def test_the_company_is_the_commonest_unknown_name_unless_every_noun_has_a_capital():
    english = ["Thanks for calling Zorbix.", "Please open Settings in the Zorbix app now.", "Then tap Settings again."]
    english += ["It is under Settings, and I will wait here while you look for it."]
    german = ["Wie lautet Ihre Kundennummer?", "Die Kundennummer steht auf der Rechnung."]
    found = [
        company_name(pl.Series(texts), lambda words: [word == "Settings" for word in words])
        for texts in (english, german)
    ]
    assert found == ["Zorbix", None]


def test_with_the_real_model_a_macro_takes_in_only_its_paraphrases():
    embed = pretrained_embedder(PretrainedVectors(ENGLISH, pl.Series(dtype=pl.String), np.zeros(0)))
    macros = [
        "Your refund is complete.",
        "What is your billing address?",
        "Is there anything else I can help you with?",
        "Our developers know about this bug and are working on a fix.",
        "Ihr Paket wurde gestern beim Nachbarn abgegeben.",
    ]
    proposals = [
        "Your refund is in progress.",
        "What is your address?",
        "Can I help you with anything else?",
        "Our developers are aware of the bug and are working to fix it.",
        "Could I have your billing address, please?",
        "Leider wurde Ihr Paket unterwegs stark beschädigt.",
    ]
    assert np.argwhere(same_texts(macros, proposals, embed)).tolist() == [[1, 4], [2, 2], [3, 3]]
