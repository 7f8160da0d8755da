"""Find the spans that are constants: nearly every customer got the same text there, and did not supply it.

A *view* is a way of saying that two spans stand in the same position: they have the same neighbours, or the same
sentence, or the same sentence and the same one before or after it.
"""

import polars as pl

from dsec.config import Settings
from dsec.text.figures import as_digits
from dsec.text.tokens import neighbour

NEARLY_ALL, SELDOM = 0.9, 0.3
_FEWEST_AGREEING = 4  # customers, for a figure that is also common elsewhere

_word = pl.col("word")
# A company's name has several spellings, such as "Acme", "AcmeBrands" and "Acme Brands", which begin alike.
_beginning = _word.str.extract(r"^(\S{1,4})")
stem = _word.str.strip_suffix("s")
unprompted = pl.col("customer").filter(~pl.col("supplied")).n_unique()


def is_constant(views: list[pl.Expr], evidence: int, alike: pl.Expr = _word) -> pl.Expr:
    """Whether, in any of the views, nearly all uses are `alike` and enough customers got this text unprompted."""
    return pl.any_horizontal(
        (pl.len().over(view, alike) >= NEARLY_ALL * pl.col("cell").n_unique().over(view))
        & (unprompted.over(view, _word) >= evidence)
        for view in views
    )


def _changing_figures(figures: pl.DataFrame, view: pl.Expr, evidence: int) -> pl.DataFrame:
    """Follow a policy's figure through time, as when "within 7 days" becomes "within 3 days".

    `lasting` marks a figure that stayed for a while. `exception` marks any but the one that most of the latest
    uses have.
    """
    # Where a share p of the uses agree, two in a row do so with a chance of about p squared.
    steady = (_word == _word.shift()).mean().over("view") >= NEARLY_ALL**2
    current = _word.filter("lasting").tail(2 * evidence - 1).mode().min().over("view")
    return (
        figures.with_columns(view=view)
        .sort("recency", "run")
        .with_columns(lasting=(steady & (unprompted.over("view", _word) >= evidence)).fill_null(False))
        .with_columns(exception=(_word != current).fill_null(False))
    )


def with_constants(spans: pl.DataFrame, runs: pl.Series, settings: Settings) -> pl.DataFrame:
    """Add `constant`, and `exception` for a figure that is not the current one in its sentence."""
    sentences = spans.group_by("row", maintain_order=True).agg(whole=pl.struct("word", "position").hash().sum())
    run = pl.lit(runs.gather(sentences["row"]))
    sentences = sentences.with_columns(
        before=pl.when(run == run.shift()).then(pl.col("whole").shift()),
        after=pl.when(run == run.shift(-1)).then(pl.col("whole").shift(-1)),
    )
    views = [
        pl.col("place"),
        *(pl.struct("skeleton", "position", *more).hash() for more in ((), ["before"], ["after"])),
    ]
    # The word after a figure is often its unit, which shows in any sentence that the code always has "6 digits".
    hyphen = neighbour(_word, 1, "") == "-"
    unit = pl.when(hyphen).then(neighbour(stem, 2, "")).otherwise(neighbour(stem, 1, ""))
    # Where the unit has several figures, as in "last 4 digits" and "6 digit code", the next word tells them apart.
    counted = pl.when(hyphen).then(neighbour(_word, 3, "")).otherwise(neighbour(_word, 2, ""))
    doubtful = spans.with_columns(unit=unit, counted=counted).filter(pl.col("member") | pl.col("is_figure"))
    doubtful = doubtful.join(sentences, on="row", maintain_order="left")
    with_unit = pl.when(pl.col("unit").str.contains(r"^\p{L}{3}")).then(pl.col("unit").hash()).otherwise("place")
    with_counted = pl.struct(with_unit.alias("unit"), "counted").hash()
    seldom_supplied = pl.col("supplied").mean().over(with_unit) < 1 - NEARLY_ALL
    figures = _changing_figures(
        doubtful.filter("is_figure"),
        pl.struct(view=views[1], within=pl.int_range(pl.len()).over("cell")).hash(),
        settings.constant_evidence,
    ).select(
        "run",
        "exception",
        "place",
        text=pl.struct("word", with_unit.alias("unit")).hash(),
        constant=pl.col("lasting")
        | is_constant([*views, with_unit, with_counted], settings.constant_evidence, as_digits(_word))
        | (
            is_constant(views, _FEWEST_AGREEING)
            & (unprompted.over(_word) >= settings.constant_evidence)
            & seldom_supplied
        ),
    )
    names = doubtful.filter("member").select(
        "run",
        "place",
        exception=False,
        text=_beginning.hash(),
        constant=is_constant(views, settings.word_evidence, _beginning) & ~pl.col("private"),
        # Customers often type the company's name first, so it is enough that others got it unprompted anywhere.
        agreed=pl.col("proper_noun")
        & is_constant(views[:1], 0, _beginning)
        & (unprompted.over(_word) >= settings.constant_evidence),
    )
    # A name that is constant in most of its well-used places is constant in the rest too. A text that is seldom
    # constant anywhere has agreed by chance where it seems to be.
    judged = pl.concat([figures, names], how="diagonal").with_columns(
        telling=pl.len().over("place") >= settings.word_evidence
    )
    anywhere = pl.col("constant").mean().over("text")
    where_telling = pl.any_horizontal("constant", "agreed").filter("telling").mean().over("text")
    is_name = pl.col("run").is_in(
        doubtful.filter("member", "proper_noun", ~pl.col("private"), ~pl.col("rare"))["run"].implode()
    )
    constant = (pl.col("constant") & (anywhere >= SELDOM)) | (is_name & (where_telling.fill_null(0) >= 0.5))
    judged = judged.select("run", "exception", constant=constant)
    return spans.join(judged, on="run", how="left", validate="1:1", maintain_order="left").with_columns(
        pl.col("exception").fill_null(False), constant=pl.col("constant").fill_null(False) | pl.col("kept")
    )
