"""Load a team's macros as approved templates, and fold the proposals that they cover into them."""

from dataclasses import replace

import numpy as np

from dsec.errors import DsecError
from dsec.helpdesks.read_macros import Imported, Macros
from dsec.store.current import Current
from dsec.store.versions import damage_reported
from dsec.text.template_syntax import key_of_text
from dsec.versioning.edits import Edits, checked


def _approve_new(current: Current, edits: Edits, macros: list[Imported]) -> dict[str, str]:
    """{text: id} for the macros that the pool did not have as approved."""
    # A macro that was loaded before stays as reviewers have left it, even if they rejected or reworded it.
    known = {key_of_text(each.text) for step in current.steps for each in step.decisions if each.status == "approved"}
    proposed = {each.text: each.template_id for each in edits.in_pool()}
    added = {}
    for macro in macros:
        if key_of_text(macro.text) not in known:
            name = added[macro.text] = proposed.get(macro.text) or edits.add(macro.text)
            edits.approve(name)
            state, original = edits.state(name), macro.original and macro.original | {"text": macro.text}
            title, topic = macro.title or state.title, macro.topic or state.topic
            edits.changed[name] = replace(state, title=title, topic=topic, original=original)
    return added


def _fold_covered(current: Current, edits: Edits, added: dict[str, str]) -> list[str]:
    from dsec.mining.sentence_embeddings import embedder_of  # noqa: PLC0415 (nothing else in a review needs torch)
    from dsec.sameness.whole_texts import same_texts  # noqa: PLC0415
    from dsec.store.models import Models  # noqa: PLC0415

    untouched = [row for row in current.table.to_dicts() if row["template_id"] not in edits.standing | edits.changed]
    with damage_reported(current.pool):
        models = Models.read(current.version.folder)
    macros, folded = list(added), []
    embed = embedder_of(models, current.version.manifest()["pretrained"], current.table["text"])
    wordings = [[row["text"], *row["variants"]] for row in untouched]
    by_wording = iter(same_texts(macros, [text for texts in wordings for text in texts], embed).T)
    for row, texts in zip(untouched, wordings, strict=True):
        scores = np.max([next(by_wording) for _ in texts], axis=0)
        if scores.any():
            macro = macros[scores.argmax()]
            edits.merge(row["template_id"], added[macro])
            folded.append(f'Merged {row["template_id"]}, "{row["text"]}", into "{macro}"')
    return folded


def load_macros(current: Current, edits: Edits, macros: Macros) -> list[str]:
    """Returns what was done, in lines."""
    by_text, notes = dict[str, Imported](), list(macros.notes)
    for number, macro in enumerate(macros.macros, 1):
        try:
            text = checked(macro.text)
        except DsecError as error:
            notes.append(f"Left out macro {number}. {error}")
            continue
        if text in by_text and replace(macro, text=text) != by_text[text]:
            notes.append(f"Left out macro {number}, with its title and actions: an earlier one has the same text.")
        by_text.setdefault(text, replace(macro, text=text))
    added = _approve_new(current, edits, list(by_text.values()))
    folded = _fold_covered(current, edits, added)
    summary = f"Macros read: {len(macros.macros)}. New: {len(added)}. Proposals that they cover: {len(folded)}."
    return [summary, *folded, *notes]
