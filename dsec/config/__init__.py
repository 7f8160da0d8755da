"""Settings: defaults, then the method's preset, then a YAML file, then dotted overrides."""

import difflib
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field, ValidationError

from dsec.config.methods import PRESETS, MethodSettings
from dsec.config.sections import (
    GloveSettings,
    GuideSettings,
    InputSettings,
    LossSettings,
    MergeSettings,
    Names,
    NetworkSettings,
    RetrainSettings,
    Schedule,
    TrainingSettings,
)
from dsec.errors import DsecError


class Settings(MethodSettings):
    size: int = Field(default=50, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**31)
    unit: Literal["message", "sentence"] = "message"
    min_conversations: int = Field(default=2, ge=1)
    word_conversations: int = Field(default=6, ge=1)
    constant_conversations: int = Field(default=10, ge=2)
    keep: Names = ()
    window_days: float | None = Field(default=None, gt=0)
    drop_singletons: bool = False
    sample_turns: int = Field(default=100_000, ge=100)
    vocabulary_size: int = Field(default=20_000, ge=10)
    omega: float = Field(default=0.1, ge=0)
    threshold: float = Field(default=0.5, ge=0, le=1)
    input: InputSettings = InputSettings()
    glove: GloveSettings = GloveSettings()
    network: NetworkSettings = NetworkSettings()
    loss: LossSettings = LossSettings()
    guide: GuideSettings = GuideSettings()
    merge: MergeSettings = MergeSettings()
    warmup: Schedule = Schedule(epochs=4, min_steps=200, max_steps=700, batch_size=64, learning_rate=0.014)
    refine: Schedule = Schedule(epochs=1, min_steps=40, max_steps=100, batch_size=64, learning_rate=0.001)
    ranker: Schedule = Schedule(epochs=6, min_steps=250, max_steps=500, batch_size=32, learning_rate=0.045)
    training: TrainingSettings = TrainingSettings()
    retrain: RetrainSettings = RetrainSettings()

    @property
    def word_evidence(self) -> int:
        return max(self.word_conversations, self.min_conversations)

    @property
    def procedure_evidence(self) -> int:
        return max(math.ceil(self.word_evidence / 2), self.min_conversations)

    @property
    def constant_evidence(self) -> int:
        return max(self.constant_conversations, self.word_evidence)

    @property
    def guided(self) -> bool:
        return bool(self.loss.guide or self.merge.enabled)

    def scaled(self, factor: float) -> "Settings":
        """With a sample that is `factor` times as large, and limits that let the models learn from all of it."""
        schedules = {name: getattr(self, name) for name in ("warmup", "refine", "ranker")}
        longer = {
            name: own.model_copy(update={"max_steps": round(own.max_steps * factor)}) for name, own in schedules.items()
        }
        guide = self.guide.model_copy(update={"pretrained_replies": round(self.guide.pretrained_replies * factor)})
        return self.model_copy(update={"sample_turns": round(self.sample_turns * factor), "guide": guide, **longer})

    def same_network(self, other: "Settings") -> bool:
        return (self.method, self.network, self.glove.dimensions) == (
            other.method,
            other.network,
            other.glove.dimensions,
        )


_GPU_DEFAULTS = Settings().scaled(5.5)
"""A build that trains on GPUs learns from 550,000 turns, as many as the paper's did."""


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _read_yaml(path: str | os.PathLike[str]) -> Mapping[str, Any]:
    try:
        tree = yaml.safe_load(Path(path).read_bytes())
    except OSError as error:
        raise DsecError(f"Cannot read the config file {path}: {error.strerror}. Check the path.") from None
    except yaml.YAMLError as error:
        raise DsecError(f"The config file {path} is not valid YAML: {error}") from None
    if not isinstance(tree, Mapping | None):
        raise DsecError(f"The config file {path} must hold `name: value` lines, such as `size: 30`.")
    return tree or {}


def parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    try:
        # Every value stays text until its setting's type is known, so that the id 007 is not the number 7.
        parsed = yaml.load(value, yaml.BaseLoader)
    except yaml.YAMLError:
        equals = ""
    if not equals:
        raise DsecError(f"Cannot read the setting '{text}'. Write it as key=value, such as min_conversations=5.")
    return key.strip(), None if parsed in ("null", "none", "None", "~") else parsed


def with_named(overrides: Mapping[str, Any] | None, **named: object) -> dict[str, Any]:
    """Arguments such as --size win over --set, where they are given."""
    return {**(overrides or {}), **{name: value for name, value in named.items() if value is not None}}


def load_settings(
    config: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    saved: Settings | None = None,
    on_gpus: bool = False,
) -> Settings:
    """With `saved`, those stand in for the defaults. They hold a method's preset, so the method has to stay."""
    chosen = dict(flatten(_read_yaml(config))) if config else {}
    chosen |= flatten(overrides or {})
    values = dict(flatten((saved or (_GPU_DEFAULTS if on_gpus else Settings())).model_dump()))
    for key in chosen:
        if key not in values:
            close = difflib.get_close_matches(key, values, n=3) or [name for name in values if key in name.split(".")]
            hint = f"Did you mean {' or '.join(close)}?" if close else f"The settings are: {', '.join(values)}."
            raise DsecError(f"There is no setting '{key}'. {hint}")
    if saved and chosen.get("method", saved.method) != saved.method:
        raise DsecError(f"This pool's method is {saved.method}. To change it, use `dsec build` with the same --out.")
    values |= ({} if saved else PRESETS.get(str(chosen.get("method")), {})) | chosen
    tree: dict[str, Any] = {}
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        (tree.setdefault(section, {}) if section else tree)[name] = value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        faults = [
            f"The setting {'.'.join(map(str, fault['loc']))} cannot be {fault['input']!r}. {fault['msg']}."
            for fault in error.errors()
        ]
        raise DsecError("\n".join(faults)) from None
