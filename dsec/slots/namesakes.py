"""Count conversations in which the customer has the same name as one customer's, since they may be."""

import polars as pl

_MANY = 50  # customers


def namesakes(agents: pl.DataFrame, customers: pl.DataFrame) -> pl.DataFrame:
    """Each `customer` of `with_private_words`' tokens who has no id and shares a name, and the `first` with that name.

    A name is the customer's if they introduce themselves by it, or if the agent addresses them by it either first thing
    or after they have typed it. A name elsewhere may be the agent's own, as in "Thanks, Ana" at the end of an e-mail.
    """
    first_sentence = pl.col("row") == pl.col("row").min().over("conversation")
    addressed = agents.filter("person", "addressed", ~pl.col("introduced"), first_sentence | pl.col("supplied"))
    names = (
        pl.concat(tokens.select("customer", "word") for tokens in (addressed, customers.filter("person", "introduced")))
        .filter(pl.col("customer").is_in(agents["conversation"].unique().implode()))
        .unique("customer", keep="first", maintain_order=True)
    )
    # A few names that most customers share are stand-ins, such as an anonymiser writes, and tell nobody apart.
    before = agents["customer"].n_unique()
    if before - len(names) + names["word"].n_unique() < min(before / 2, _MANY):
        names = names.clear()
    firsts = names.select("customer", first=pl.col("customer").first().over("word"))
    return firsts.filter(pl.col("customer") != pl.col("first"))
