"""The groups of settings of a build by the default method."""

import codecs
import math
import os
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator


def _absolute(path: str) -> str:
    return path if "://" in path else os.path.abspath(os.path.expanduser(path))


def model_name(name: str, *reserved: str) -> str:
    """A Hugging Face model's name, or its folder as a `SavedPath`."""
    return _absolute(name) if name not in reserved and os.path.isdir(os.path.expanduser(name)) else name


SavedPath = Annotated[str, AfterValidator(_absolute)]
"""Settings are saved with a pool, and a scheduled retraining reads them in another folder."""


def _listed(entries: object) -> object:
    listed = str(entries).split(",") if isinstance(entries, str | int) else entries
    return [text for entry in listed if (text := str(entry).strip())] if isinstance(listed, list | tuple) else listed


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""A list, or its entries between commas."""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def only(self, *names: str) -> Self:
        """A copy with just these settings, such as `only("seed", "network.latent")`, for a cached stage.

        Reading any other raises AttributeError, so a setting that is missing from a stage's key cannot go unnoticed.
        """
        paths = [name.partition(".") for name in sorted(names)]
        copy = self.model_copy()
        vars(copy).clear()
        for name, _, _ in paths:
            inner = [rest for first, _, rest in paths if first == name]
            vars(copy)[name] = vars(self)[name].only(*inner) if all(inner) else vars(self)[name]
        return copy


class InputSettings(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text_column: str | None = None
    speaker_column: str | None = None
    conversation_id_column: str | None = None
    turn_column: str | None = None
    timestamp_column: str | None = None
    customer_id_column: str | None = None
    domain_column: str | None = None
    messages_path: str | None = None
    agents_only: bool = False
    agents: Names = ()
    customers: Names = ()
    domain: str | None = None
    encoding: str | None = None
    day_first: bool | None = None

    @field_validator("encoding")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        try:
            codecs.lookup(name or "utf-8")
        except LookupError:
            raise ValueError("Python knows no such encoding") from None
        return name


class GloveSettings(Section):
    dimensions: int = Field(default=100, ge=2)
    window: int = Field(default=10, ge=1)
    epochs: int = Field(default=15, ge=1)
    x_max: float = Field(default=100, gt=0)
    learning_rate: float = Field(default=0.05, gt=0)


class NetworkSettings(Section):
    hidden: int = Field(default=64, ge=2)
    layers: int = Field(default=1, ge=1)
    latent: int = Field(default=64, ge=2)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    max_tokens: int = Field(default=64, ge=2)
    alpha: float = Field(default=10, gt=0)


class Schedule(Section):
    """`epochs` passes over the examples, but no fewer than `min_steps` batches and no more than `max_steps`."""

    epochs: float = Field(gt=0)
    min_steps: int = Field(ge=1)
    max_steps: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    learning_rate: float = Field(gt=0)

    def steps(self, examples: int) -> int:
        return min(max(round(self.epochs * examples / self.batch_size), self.min_steps), self.max_steps)

    def shortened(self, share: float) -> "Schedule":
        limits = {"min_steps": math.ceil(self.min_steps * share), "max_steps": math.ceil(self.max_steps * share)}
        return self.model_copy(update={"epochs": self.epochs * share, **limits})


class LossSettings(Section):
    reconstruction: float = Field(default=0.02, ge=0)
    guide: float = Field(default=1, ge=0)
    count_power: float = Field(default=0.5, ge=0, le=1)
    balance: bool = False


class GuideSettings(Section):
    pretrained: Annotated[str, AfterValidator(lambda name: model_name(name, "auto"))] | None = "auto"
    pretrained_replies: int = Field(default=5000, ge=100)
    context: bool = True
    slots: bool = True


class MergeSettings(Section):
    enabled: bool = True
    centroids: int = Field(default=400, ge=1)
    limit: float = Field(default=1, ge=0)


class TrainingSettings(Section):
    workers: int | None = Field(default=None, ge=1)
    device: Literal["auto", "cpu", "gpu"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"


class RetrainSettings(Section):
    margin: float = Field(default=0.03, ge=0, le=1)
    effort: float = Field(default=0.4, gt=0, le=1)
    keep_model: float = Field(default=0.1, ge=0, le=1)
    feedback: SavedPath | None = None
