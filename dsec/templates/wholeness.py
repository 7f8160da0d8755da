"""Judge whether a candidate is a whole reply, or a piece of one that agents nearly always send more of."""

import numpy as np
import polars as pl
from scipy import sparse

from dsec.arrays import Flags, Floats, Ints
from dsec.sameness.alignment import Fits
from dsec.templates.candidates import Candidates
from dsec.text.sentences import LONGEST_PASSAGE

# A candidate starts to be a piece where this share of its uses go on with one same sentence, and is one from the next.
_SOMETIMES, _ALWAYS = 0.4, 0.9
_USUAL = 0.6  # A procedure's first and last sentences are its own if this share of its uses have them.


def _sureness(share: pl.Series) -> Floats:
    return ((share.to_numpy() - _SOMETIMES) / (_ALWAYS - _SOMETIMES)).clip(0, 1)


def _neighbours(fits: Fits, counted: Flags, beyond: Ints) -> pl.DataFrame:
    """A row for each candidate: the commonest sentence `beyond` one of its ends, its `uses` there and their `share`.

    `beyond` has a sentence for each fit, or -1 where nothing stands there.
    """
    best = (
        pl.DataFrame({"candidate": fits.templates, "beyond": beyond})
        .filter(counted)
        .group_by(pl.all())
        .len("uses")
        .with_columns(share=pl.col("uses") / pl.col("uses").sum().over("candidate"))
        .filter(pl.col("beyond") >= 0, pl.col("uses") > 1)
        .sort("uses", "beyond")
        .unique("candidate", keep="last")
    )
    candidates = pl.DataFrame({"candidate": np.arange(len(fits.offsets) - 1)})
    return candidates.join(best, on="candidate", how="left", maintain_order="left").fill_null(0)


def wholeness(candidates: Candidates, fits: Fits, sentences: pl.DataFrame) -> Floats:
    """From 0 to 1 for each candidate. `sentences` is from `with_neighbours`.

    A candidate stops early if its uses go on with one same sentence. That sentence may be too rare to be shown, and
    then the procedure gets no template at all. A candidate starts late if its first wording comes after one same
    sentence that is no introduction. A short one may still follow a sentence that is often the end of a reply. Any
    candidate starts late if it comes after steps, since it then goes on with their procedure.
    """
    usual, rows = sentences["usual"].to_numpy(), sentences["row"].to_numpy()
    wordings = np.append(np.where(usual >= 0, usual, rows), -1)
    in_run, in_list, within_steps, is_step = (
        np.append(sentences[flag].to_numpy(), False) for flag in ("in_run", "in_list", "within_steps", "is_step")
    )
    parts, starts, ends = candidates.sentences, fits.starts, fits.ends
    first, last = parts.values[parts.offsets[:-1]], wordings[candidates.examples + parts.lengths - 1]
    leaders, followers = np.where(in_run & ~in_list, np.roll(wordings, 1), -1), np.where(in_run, wordings, -1)
    opens_alike = rows[starts] == first[fits.templates]
    before = _neighbours(fits, opens_alike, leaders[starts])
    after_steps = _neighbours(fits, opens_alike, np.where(in_run & np.roll(is_step, 1), 0, -1)[starts])
    after = _neighbours(fits, wordings[ends - 1] == last[fits.templates], followers[ends])
    leads_only_here = _sureness(before["uses"] / np.bincount(wordings[:-1])[before["beyond"]].clip(1))
    starts_late = _sureness(before["share"]) * np.where(parts.lengths > LONGEST_PASSAGE, 1, leads_only_here)
    starts_late = np.maximum(starts_late, _sureness(after_steps["share"]))
    stops_early = _sureness(after["share"])
    cuts_a_list = np.bincount(fits.templates, within_steps[starts] | within_steps[ends], len(parts))
    return (1 - starts_late) * (1 - stops_early) * (1 - cuts_a_list / np.diff(fits.offsets).clip(1))


def usual_ends(candidates: Candidates, fits: Fits, verdicts: sparse.csr_matrix, said: Ints) -> Floats:
    """From 0 to 1: lower for a procedure whose first or last sentence is an addition that most of its uses lack.

    `verdicts` is from `compare_all`, and `said` has its column for each of the agents' sentences.
    """
    usual = np.ones(len(candidates.examples))
    if len(procedures := np.flatnonzero(candidates.sentences.lengths > LONGEST_PASSAGE)):
        parts, fits = candidates.sentences.take(procedures), fits.take(procedures)
        shares = [
            np.bincount(fits.templates, verdicts[parts.values[own][fits.templates], said[theirs]].A1 > 0)
            / np.diff(fits.offsets)
            for own, theirs in ((parts.offsets[:-1], fits.starts), (parts.offsets[1:] - 1, fits.ends - 1))
        ]
        usual[procedures] = np.square(np.minimum(*shares) / _USUAL).clip(max=1)
    return usual
