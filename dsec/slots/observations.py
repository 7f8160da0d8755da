"""The agents' tokens, each with what its conversation and the corpus show about it."""

import polars as pl

from dsec.config import Settings
from dsec.text.dictionary import look_up
from dsec.text.figures import ANY_FIGURE, IMPERSONAL_MARK, mask_figures
from dsec.text.identifiers import kept_pattern
from dsec.text.tokens import neighbour, tokenize
from dsec.text.word_lists import words

_FIGURE = "{figure}"
WIDESPREAD = 0.1
"""A word is the corpus's own everyday word if more than this share of the customers have had it."""


def _tokens(texts: pl.Series, keep: tuple[str, ...]) -> pl.DataFrame:
    """`tokenize`'s table, in which a figure or an entry of `keep` is one token.

    `kind` is that of a figure or of a masked identifier, `is_figure` tells the two apart, and `kept` marks `keep`.
    """
    pattern = f"{kept_pattern(keep)}|{ANY_FIGURE}" if keep else ANY_FIGURE
    tokens = tokenize(texts.str.replace_all(pattern, _FIGURE))
    rows, typed = (tokens["word"] == _FIGURE).arg_true(), texts.str.extract_all(pattern).explode().drop_nulls()
    figure, word = pl.col("figure"), pl.col("word")
    in_keep = figure.str.to_lowercase().is_in([entry.lower() for entry in keep])
    figures = pl.repeat(None, len(tokens), dtype=pl.String, eager=True).scatter(rows, typed)
    masked = tokens["word"].clone().scatter(rows, mask_figures(typed))
    return tokens.with_columns(figure=figures, kind=masked.str.extract(r"\{([a-z]+)\}")).with_columns(
        piece=(pl.col("piece").str.strip_suffix(_FIGURE) + figure).fill_null(pl.col("piece")),
        word=figure.str.to_lowercase().fill_null(word),
        kind=pl.col("kind").fill_null(pl.when(figure.is_not_null()).then(pl.lit("value"))),
        is_figure=figure.is_not_null(),
        kept=(in_keep | figure.str.contains(IMPERSONAL_MARK)).fill_null(False),
    )


def _with_listed_nouns(tokens: pl.DataFrame) -> pl.DataFrame:
    """Take a Chinese word that mostly stands in lists with proper nouns for one, since jieba tags only some of them."""
    word, mark = pl.col("word"), pl.col("mark")
    han = tokens.with_columns(mark=neighbour(word, 1, ""), then_proper=neighbour(pl.col("proper"), 2, False)).filter(
        word.str.contains(r"^\p{Han}+$")
    )
    # A comma may also end a clause, so the word must somewhere have the mark that only lists have.
    listed = (mark.is_in([",", "、"]).mean() > 0.5) & ((mark == "、") & pl.col("then_proper")).any()
    nouns = han.group_by("word").agg(listed=listed).filter("listed")["word"]
    return tokens.with_columns(pl.col("proper", "capital") | word.is_in(nouns.implode()))


def _words(tokens: pl.DataFrame) -> pl.DataFrame:
    table = tokens.group_by("word").agg(pl.col("proper").any(), count=pl.len(), customers=pl.col("customer").n_unique())
    widespread = (pl.col("customers") > WIDESPREAD * tokens["customer"].n_unique()) & ~pl.col("proper")
    table = table.hstack(look_up(table["word"], table["count"]))
    return table.with_columns(pl.col("everyday").fill_null(widespread)).drop("proper", "customers")


def with_rarity(agents: pl.DataFrame, customers: pl.DataFrame, settings: Settings) -> tuple[pl.DataFrame, ...]:
    """Add `rare` to both sides' tokens, where too few customers have had the word for it to be stored."""
    uses = pl.concat(tokens.filter("is_word").select("word", "uncommon", "customer") for tokens in (agents, customers))
    needed = pl.when("uncommon").then(settings.constant_evidence).otherwise(settings.word_evidence)
    rare = uses.group_by("word", "uncommon").agg(pl.col("customer").n_unique()).filter(pl.col("customer") < needed)
    return tuple(
        tokens.with_columns(rare=pl.col("word").is_in(rare["word"].implode())) for tokens in (agents, customers)
    )


def _conversations_words(agents: pl.DataFrame, customers: pl.DataFrame) -> pl.Series:
    """The words that agents take from the conversation, far more often than chance would have it.

    Either the customer has usually written the word first, or it comes back in the conversation and nobody's capitals
    show it to be an ordinary word.
    """
    turns = pl.concat([tokens.select("conversation", "word", "turn") for tokens in (agents, customers)])
    mentions = turns.group_by("conversation", "word").agg(again=pl.col("turn").min() < pl.col("turn").max())
    mentions = mentions.with_columns(chance=pl.len().over("word") / turns["conversation"].n_unique())
    latin = pl.col("word").str.contains(r"^\p{Latin}+$")
    return (
        agents.with_columns(ordinary=pl.col("in_mixed_case") | ~latin)
        .filter("is_word", ~pl.col("word").is_in(words("stop_words")), latin | ~pl.col("everyday"))
        .join(mentions, on=["conversation", "word"])
        .group_by("word")
        .agg(pl.col("supplied", "again", "chance", "ordinary").mean())
        .filter(
            (pl.col("supplied") > (1 + pl.col("chance")) / 2)
            | ((pl.col("ordinary") < 0.5) & (pl.col("again") > pl.max_horizontal(0.5, 3 * pl.col("chance"))))
        )["word"]
    )


def observe(sentences: pl.DataFrame, customer_turns: pl.DataFrame, settings: Settings) -> tuple[pl.DataFrame, ...]:
    """The tokens of the agents' sentences, and those of the customers' turns.

    Both inputs have `conversation`, `customer`, `turn`, `recency` and `text`.
    Each token has the columns of `_tokens` and `look_up`, and:
    `count`     its word's uses by anyone
    `everyday`  where the dictionary cannot tell, its word is `WIDESPREAD`
    `rare`      see `with_rarity`
    `supplied`  the customer wrote it earlier in the conversation (agents' tokens only)
    `in_mixed_case`  its sentence has a capital (agents' tokens only)
    `of_conversation`  its word is one of `_conversations_words` (agents' tokens only)
    """
    about = ("conversation", "customer", "turn", "recency")
    agents, customers = (
        (tokens := _tokens(table["text"], settings.keep)).hstack(table.select(about)[tokens["row"]])
        for table in (sentences, customer_turns)
    )
    agents = _with_listed_nouns(agents)
    known = _words(pl.concat([agents, customers]))
    first_written = customers.group_by("conversation", "word").agg(first_written=pl.col("turn").min())
    agents = (
        agents.join(first_written, on=["conversation", "word"], how="left", maintain_order="left")
        .with_columns(supplied=(pl.col("first_written") < pl.col("turn")).fill_null(False))
        .with_columns(in_mixed_case=pl.col("piece").str.contains(r"\p{Lu}").any().over("row"))
        .drop("first_written")
    )
    agents, customers = (tokens.join(known, on="word", maintain_order="left") for tokens in (agents, customers))
    of_conversation = pl.col("word").is_in(_conversations_words(agents, customers).implode())
    return with_rarity(agents.with_columns(of_conversation=of_conversation), customers, settings)
