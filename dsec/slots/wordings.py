"""From the agents' sentences to their wordings, which have a named slot in place of each value."""

import math

import polars as pl

from dsec.config import Settings
from dsec.slots.induction import compare_sentences
from dsec.slots.names_and_passwords import with_private_words
from dsec.slots.namesakes import namesakes
from dsec.slots.naming import with_names
from dsec.slots.observations import observe, with_rarity
from dsec.text.template_syntax import key_of

_FULL_CARE = 3
_START = "\x1f"  # It stands before the words of a clause, so that a search matches only from there.
_FEWEST_BONDS = 3  # A pasted procedure has at least this many pairs of sentences that seldom come apart.


def _customers_by_key(sentences: pl.DataFrame, enough: int) -> pl.DataFrame:
    """How many customers were sent each safe sentence, by itself or as the first or second clause of a longer one."""
    safe = sentences.filter("safe")
    # A fragment is also inside a longer sentence, so only a carefully typed sentence is looked for there.
    whole = (_care(pl.col("wording")) == _FULL_CARE) & ~pl.col("doubtful")
    rare = safe.filter(pl.col("customer").n_unique().over("key") < enough, whole).select("key", "words").unique()
    clauses = pl.col("words") + pl.col("after_first_clause")
    found = clauses.str.extract_many(rare["words"].implode(), overlapping=True)
    inside = sentences.select("customer", found).explode("words").join(rare, on="words")
    sent = pl.concat([uses.select("key", "customer") for uses in (safe, inside)])
    return sent.group_by("key").agg(customers=pl.col("customer").n_unique())


def _with_pasted(sentences: pl.DataFrame) -> pl.DataFrame:
    """Add `pasted`, for a sentence of a long passage that several customers were sent word for word.

    Two neighbours have a bond if most customers who got either got both. A remark to one customer has none with the
    greetings around it, and a detail that is typed into a macro has none with the rest of the macro.
    """
    customers, key = pl.col("customer").n_unique(), pl.col("key")
    in_run = pl.col("run").eq_missing(pl.col("run").shift())
    bond, uses = pl.col("bond"), pl.col("uses")
    return (
        sentences.with_columns(before=pl.when(in_run).then(key.shift()), uses=customers.over(key))
        .with_columns(together=pl.when(pl.col("before") != key).then(customers.over(key, "before")).otherwise(0))
        .with_columns(
            passage=(pl.col("together") < 2).cum_sum(),
            bond=(pl.col("together") > 1) & (2 * pl.col("together") > pl.max_horizontal(uses, uses.shift())),
        )
        .with_columns(pasted=(bond | bond.shift(-1, fill_value=False)) & (bond.sum().over("passage") >= _FEWEST_BONDS))
    )


def _wordings(spans: pl.DataFrame, runs: pl.Series, settings: Settings) -> pl.DataFrame:
    slot, space = pl.col("slot"), pl.col("piece").str.extract(r"^(\s?)")
    # A slot that holds a closing bracket without its opening one would leave the wording's bracket open.
    takes_a_bracket = slot & pl.col("piece").str.contains("^[^(（]*[)）]")
    word = pl.when(slot).then(pl.lit("{} ")).when(~pl.col("word").str.contains(r"^\p{P}+$")).then(pl.col("word") + " ")
    rare = pl.col("rare") & ~slot
    ordinary = ~pl.col("member") & ~pl.col("supplied") & pl.col("in_mixed_case")
    # The article before a slot follows its value, so "an {product}" is the same wording as "a {product}".
    with_a = pl.col("wording").str.replace_all(r"\b([Aa])n \{", "${1} {")
    sentences = (
        with_names(spans)
        .with_columns(takes_a_bracket=takes_a_bracket, words=word)
        .with_columns(piece=pl.when(slot).then(space + "{" + pl.col("name") + "}").otherwise("piece"))
        .group_by("row", maintain_order=True)
        .agg(
            pl.col("customer").first(),
            pl.col("doubtful").any(),
            pl.col("words").str.join(""),
            after_first_clause=pl.col("words")
            .filter(pl.col("piece").str.contains("[,;:，]").cum_sum() > 0)
            .str.join(""),
            names=pl.col("word").filter(slot & pl.col("private") & ~pl.col("password")).str.join(" "),
            wording=pl.col("piece").str.join(""),
            has_rare_word=rare.any(),
            safe=~((rare & ~ordinary) | pl.any_horizontal("exception", "likely_value", "takes_a_bracket")).any(),
        )
        .with_columns(wording=pl.when(with_a.is_in(pl.col("wording").implode())).then(with_a).otherwise("wording"))
        .with_columns(key=key_of(pl.col("wording")), run=runs)
        .with_columns((_START + pl.col("words", "after_first_clause")).name.keep())
        .pipe(_with_pasted)
        .with_columns(safe=pl.col("safe") & (pl.col("pasted") | ~pl.col("has_rare_word")))
    )
    # A popular value reaches a few customers in the same sentence by chance, and a few conversations with the same
    # name in a sentence may be one customer's.
    same_name = ((pl.col("names") != "") & (pl.col("names").n_unique() == 1)).over("key")
    doubtful = (pl.col("doubtful").mean().over("key") >= 0.5) | same_name
    needed = (
        pl.when(doubtful)
        .then(settings.word_evidence)
        .when("has_rare_word")
        .then(settings.procedure_evidence)
        .otherwise(settings.min_conversations)
    )
    return sentences.join(
        _customers_by_key(sentences, settings.min_conversations), on="key", how="left", maintain_order="left"
    ).select("wording", "key", eligible=pl.col("safe") & (pl.col("customers") >= needed))


def _safe_words(spans: pl.DataFrame, customers: pl.DataFrame, rare: pl.Series, evidence: int) -> pl.DataFrame:
    """The words that enough customers have had outside any slot, and that are neither `rare` nor mostly values."""
    agents = spans.filter(pl.col("kind").is_null()).select(pl.col("word").str.split(" "), "customer", "slot")
    theirs = customers.filter(pl.col("kind").is_null()).with_columns(
        slot=pl.col("private") | (pl.col("capital").filter(~pl.col("opens")).mean().over("word") > 0.5).fill_null(False)
    )
    by_agents = agents.explode("word").with_columns(agent=True)
    uses = pl.concat([by_agents, theirs.select("word", "customer", "slot", agent=False)])
    slot = pl.col("slot")
    return (
        uses.filter(~pl.col("word").is_in(rare.implode()))
        .group_by("word")
        .agg(
            count=pl.len(),
            customers=pl.col("customer").filter(~slot).n_unique(),
            in_slots=slot.filter("agent").mean().fill_null(slot.mean()),
        )
        .filter((pl.col("customers") >= evidence) | pl.col("word").str.contains(r"^\p{P}+$"), pl.col("in_slots") <= 0.5)
        .select("word", "count")
    )


def find_wordings(
    sentences: pl.DataFrame, customer_turns: pl.DataFrame, settings: Settings
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each sentence (`wording`, `key`, `eligible`), and the words that a pool may store (`word`, `count`).

    An eligible wording holds no likely value or outdated figure, and was sent to enough customers. It holds no rare
    word either, unless that is an ordinary word in a pasted procedure.
    """
    agents, customers = (
        with_private_words(tokens, settings.constant_evidence)
        for tokens in observe(sentences, customer_turns, settings)
    )
    if len(joined := namesakes(agents, customers)):
        customer = pl.col("customer").replace(joined["customer"], joined["first"])
        agents, customers = with_rarity(agents.with_columns(customer), customers.with_columns(customer), settings)
    spans = compare_sentences(agents, sentences["run"], settings)
    rare = pl.concat([tokens.filter("rare")["word"] for tokens in (agents, customers)]).unique()
    return _wordings(spans, sentences["run"], settings), _safe_words(spans, customers, rare, settings.word_evidence)


def _care(wording: pl.Expr) -> pl.Expr:
    """How many signs of careful typing a sentence has, from 0 to 3: capitals, a final stop and tidy punctuation."""
    return pl.sum_horizontal(
        ~wording.str.contains(r"^\p{Ll}|\bi\b"),
        wording.str.contains(r"[.!?:)}。！？؟।]$"),
        ~wording.str.contains(r"[!?.,]{2}| [!?.,]|\p{Ll}[!?,]\p{L}"),
    )


def distinct_wordings(sentences: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The sentences, each with its `row` among the different wordings, and those wordings.

    Wordings that differ only in case or punctuation are one, in its best spelling. Each has `key`, `wording`, `care`,
    `eligible`, `customers`, and `text`, which is one of its sentences as it was typed.
    """
    spellings = (
        sentences.group_by("key", "wording")
        .agg(pl.col("eligible").any(), pl.col("text").first(), customers=pl.col("customer").n_unique())
        .with_columns(care=_care(pl.col("wording")))
    )
    merit = pl.col("customers").log() + 2 * math.log(2) * pl.col("care")
    wordings = (
        spellings.sort("eligible", merit, "wording", descending=[True, True, False])
        .group_by("key", maintain_order=True)
        .agg(pl.col("wording", "care", "eligible", "text").first(), pl.col("customers").sum())
    )
    rows = wordings.select("key").with_row_index("row")
    return sentences.join(rows, on="key", maintain_order="left"), wordings
