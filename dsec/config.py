"""Settings: defaults, then the method's preset, then a YAML file, then dotted overrides."""

import codecs
import difflib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from dsec.errors import DsecError


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class InputSettings(_Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text_column: str | None = None
    speaker_column: str | None = None
    conversation_id_column: str | None = None
    turn_column: str | None = None
    timestamp_column: str | None = None
    customer_id_column: str | None = None
    domain_column: str | None = None
    agents: tuple[str, ...] = ()
    customers: tuple[str, ...] = ()
    domain: str | None = None
    encoding: str | None = None
    day_first: bool | None = None

    @field_validator("agents", "customers", mode="before")
    @classmethod
    def _listed(cls, names: object) -> object:
        return [name.strip() for name in str(names).split(",")] if isinstance(names, str | int) else names

    @field_validator("encoding")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        try:
            codecs.lookup(name or "utf-8")
        except LookupError:
            raise ValueError("Python knows no such encoding") from None
        return name


class GloveSettings(_Section):
    dimensions: int = Field(default=100, ge=2)
    window: int = Field(default=10, ge=1)
    epochs: int = Field(default=15, ge=1)
    x_max: float = Field(default=100, gt=0)
    learning_rate: float = Field(default=0.05, gt=0)


class NetworkSettings(_Section):
    hidden: int = Field(default=96, ge=2)
    layers: int = Field(default=2, ge=1)
    latent: int = Field(default=64, ge=2)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    max_tokens: int = Field(default=64, ge=2)
    alpha: float = Field(default=10, gt=0)


class Schedule(_Section):
    """`epochs` passes over the examples, but no fewer than `min_steps` batches and no more than `max_steps`."""

    epochs: float = Field(gt=0)
    min_steps: int = Field(ge=1)
    max_steps: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    learning_rate: float = Field(gt=0)

    def steps(self, examples: int) -> int:
        return min(max(round(self.epochs * examples / self.batch_size), self.min_steps), self.max_steps)


class LossSettings(_Section):
    reconstruction: float = Field(default=0.02, ge=0)
    guide: float = Field(default=1, ge=0)
    count_power: float = Field(default=0.5, ge=0, le=1)
    balance: bool = False


class GuideSettings(_Section):
    pretrained: str | None = "auto"
    context: bool = True
    slots: bool = True


class MergeSettings(_Section):
    enabled: bool = True
    centroids: int = Field(default=400, ge=1)
    limit: float = Field(default=1, ge=0)


class TrainingSettings(_Section):
    workers: int | None = Field(default=None, ge=1)
    device: Literal["auto", "cpu", "gpu"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"


class Settings(_Section):
    method: Literal["dsec", "dsec-paper"] = "dsec"
    size: int = Field(default=50, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**31)
    unit: Literal["message", "sentence"] = "message"
    min_conversations: int = Field(default=2, ge=1)
    word_conversations: int = Field(default=6, ge=1)
    constant_conversations: int = Field(default=10, ge=2)
    drop_singletons: bool = False
    sample_turns: int = Field(default=150_000, ge=100)
    vocabulary_size: int = Field(default=20_000, ge=10)
    omega: float = Field(default=0.1, ge=0)
    threshold: float = Field(default=0.5, ge=0, le=1)
    input: InputSettings = InputSettings()
    glove: GloveSettings = GloveSettings()
    network: NetworkSettings = NetworkSettings()
    loss: LossSettings = LossSettings()
    guide: GuideSettings = GuideSettings()
    merge: MergeSettings = MergeSettings()
    warmup: Schedule = Schedule(epochs=10, min_steps=200, max_steps=1500, batch_size=64, learning_rate=0.006)
    refine: Schedule = Schedule(epochs=1, min_steps=40, max_steps=300, batch_size=64, learning_rate=0.001)
    ranker: Schedule = Schedule(epochs=35, min_steps=150, max_steps=1500, batch_size=32, learning_rate=0.012)
    training: TrainingSettings = TrainingSettings()

    @property
    def word_evidence(self) -> int:
        return max(self.word_conversations, self.min_conversations)


# The paper's model is the default one with the additions switched off, and the room that reconstruction needs.
_PAPER: dict[str, Any] = {
    "threshold": 0.1,
    "network.hidden": 128,
    "network.latent": 256,
    "network.alpha": 1,
    "network.dropout": 0,
    "loss.reconstruction": 1,
    "loss.guide": 0,
    "loss.count_power": 1,
    "loss.balance": True,
    "merge.enabled": False,
    "refine.epochs": 3,
    "warmup.epochs": 24,
    "warmup.min_steps": 400,
    "warmup.max_steps": 3000,
}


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


def load_settings(config: str | os.PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None) -> Settings:
    chosen = dict(flatten(_read_yaml(config))) if config else {}
    chosen |= flatten(overrides or {})
    values = dict(flatten(Settings().model_dump()))
    for key in chosen:
        if key not in values:
            close = difflib.get_close_matches(key, values, n=3) or [name for name in values if key in name.split(".")]
            hint = f"Did you mean {' or '.join(close)}?" if close else f"The settings are: {', '.join(values)}."
            raise DsecError(f"There is no setting '{key}'. {hint}")
    values |= (_PAPER if chosen.get("method") == "dsec-paper" else {}) | chosen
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
