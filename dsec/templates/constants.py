"""Put back what never varies: the 7 and 10 of "7 to 10 business days", the company's name, its help URL."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from dsec.config import Settings
from dsec.templates.choose import Choice
from dsec.transcripts.conversations import in_units
from dsec.transcripts.redact import ANONYMISER_MARK, redact, tidy
from dsec.transcripts.sample import Sample
from dsec.transcripts.wordings import fill_of, join_template, slot_kind, split_template

_WITNESSES = 60
_AGREEMENT = 0.95
_NEVER = {"card", "iban", "value"}
_TITLES = {"mr", "mrs", "ms", "miss", "dear"}
_PERSONAL_EVIDENCE = 2.5  # times as much, for a value that could be a frequent customer's
_IMPERSONAL = {"number", "amount", "date", "time"}


@dataclass(frozen=True)
class _Use:
    owner: int
    value: str
    from_customer: bool


Place = tuple[int, str, str]
"""A slot across a template's wordings: the cluster, the slot's kind and the word before it."""


def witnesses(sample: Sample, choices: Sequence[Choice]) -> pl.DataFrame:
    """For each chosen wording that has a slot, a turn each of some of the owners that it was used with."""
    clusters = {key: choice.cluster for choice in choices for key in choice.keys if "_" in key}
    return (
        sample.agent_turns.filter("eligible", pl.col("key").is_in(list(clusters)))
        .unique(["key", "owner"], keep="first", maintain_order=True)
        .group_by("key", maintain_order=True)
        .head(_WITNESSES)
        .select(
            "key",
            "conversation",
            "owner",
            "text",
            "wording",
            cluster=pl.col("key").replace_strict(clusters, return_dtype=pl.Int64),
        )
    )


def _place(cluster: int, piece: str, slot: str) -> Place:
    return cluster, slot_kind(slot), "".join(re.findall(r"\w+", piece.lower())[-1:])


def _uses(turns: pl.DataFrame, raw: pl.DataFrame, unit: str) -> dict[tuple[str, int] | Place, list[_Use]]:
    """What stood in each slot, both by (wording's key, slot's number) and by place."""
    raw = raw.with_columns(text=tidy(raw["text"]))
    told = dict(
        raw.filter(~pl.col("agent"))
        .group_by("conversation")
        .agg(pl.col("text").str.join("\n").str.to_lowercase())
        .rows()
    )
    replies = in_units(raw.filter("agent"), unit)
    replies = replies.select("conversation", raw="text", text=redact(replies["text"])).sort("raw")
    replies = replies.unique(["conversation", "text"], keep="first")
    uses: dict[tuple[str, int] | Place, list[_Use]] = defaultdict(list)
    for turn in turns.join(replies, on=["conversation", "text"], maintain_order="left").iter_rows(named=True):
        pieces, slots = split_template(turn["wording"])
        for number, value in enumerate(fill_of(pieces, turn["raw"]) or []):
            use = _Use(turn["owner"], value, value.lower() in told.get(turn["conversation"], ""))
            uses[turn["key"], number].append(use)
            uses[_place(turn["cluster"], pieces[number], slots[number])].append(use)
    return uses


def _constant(uses: list[_Use], kind: str) -> str | None:
    """The value that nearly all uses share. A name's longer forms agree with it: "Acme" and "Acme Brands"."""
    values = Counter(use.value for use in uses)

    def agrees(value: str, stem: str) -> bool:
        extends = kind == "name" and len(stem) > 3 and value.lower().startswith(stem.lower())
        return extends or value.lower() == stem.lower()

    for stem in values:
        family = Counter({value: count for value, count in values.items() if agrees(value, stem)})
        if family.total() >= _AGREEMENT * len(uses):
            return family.most_common(1)[0][0]
    return None


def _restorable(own: list[_Use], pooled: list[_Use], kind: str, evidence: int) -> str | None:
    for uses in (own, pooled):
        value = _constant(uses, kind)
        if value is None or not own or _constant([*own, _Use(0, value, False)], kind) is None:
            continue
        personal = kind not in _IMPERSONAL and not (kind == "name" and (value.islower() or value.isupper()))
        if re.search(ANONYMISER_MARK, value) or (personal and 2 * sum(use.from_customer for use in uses) > len(uses)):
            return None
        if len({use.owner for use in uses}) >= evidence * (_PERSONAL_EVIDENCE if personal else 1):
            return value
    return None


def restore_constants(
    choices: Sequence[Choice], turns: pl.DataFrame, raw: pl.DataFrame, settings: Settings
) -> list[list[str]]:
    """The final text of each choice's wordings.

    `turns` are the `witnesses`, and `raw` (`conversation`, `agent`, `text`) their conversations as they were typed.
    """
    uses = _uses(turns, raw, settings.unit)
    evidence = max(settings.constant_conversations, settings.word_evidence)

    def restore(cluster: int, key: str, wording: str) -> str:
        pieces, slots = split_template(wording)
        kept_pieces, kept_slots = [pieces[0]], []
        for number, (slot, after) in enumerate(zip(slots, pieces[1:], strict=True)):
            kind = slot_kind(slot)
            place = _place(cluster, pieces[number], slot)
            value = _restorable(uses[key, number], uses[place], kind, evidence)
            # Where two slots touch, the split between their values may be wrong: "March" and "3 5 pm".
            touching = any(not piece.strip() for piece in pieces[1:-1][max(number - 1, 0) : number + 1])
            if (
                kind in _NEVER
                or place[2] in _TITLES
                or (touching and redact(pl.Series([value or ""]))[0] != f"{{{kind}}}")
            ):
                value = None
            if value is None:
                kept_pieces.append(after)
                kept_slots.append(slot)
            else:
                kept_pieces[-1] += value + after
        return join_template(kept_pieces, kept_slots)

    return [
        [restore(choice.cluster, key, wording) for key, wording in zip(choice.keys, choice.wordings, strict=True)]
        for choice in choices
    ]
