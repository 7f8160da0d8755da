"""Sentence vectors from a Hugging Face encoder."""

import numpy as np
import torch

from dsec.arrays import Floats, Ints, unit_rows
from dsec.errors import DsecError
from dsec.training.batches import sorted_batches
from dsec.training.team import Team

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FEWEST_KNOWN = 0.8
_MAX_TOKENS = 64
_BATCH = 64


class PretrainedEncoder:
    def __init__(self, name: str) -> None:
        from transformers import AutoModel, AutoTokenizer, logging  # noqa: PLC0415 (takes seconds)

        self.name = name
        logging.disable_progress_bar()
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(name)
            self.model = AutoModel.from_pretrained(name)
        except Exception as error:  # the hub's client raises many kinds
            raise DsecError(
                f"Cannot load the pretrained model {name}: {str(error).splitlines()[0]}\n"
                "Build without one with --set guide.pretrained=null, or set guide.pretrained to a local folder."
            ) from None

    def knows(self, words: list[str]) -> list[bool]:
        """For each word, whether it is one whole token to the model."""
        pieces = self.tokenizer(words, add_special_tokens=False)["input_ids"]
        return [len(ids) == 1 and ids[0] != self.tokenizer.unk_token_id for ids in pieces]

    @torch.inference_mode()
    def encode(self, texts: list[str], team: Team) -> Floats:
        """The mean of the last layer, at unit length."""
        model = self.model.to(team.device, torch.bfloat16 if team.uses_bfloat16 else torch.float32)
        ids = self.tokenizer(texts, truncation=True, max_length=_MAX_TOKENS)["input_ids"]
        lengths = np.array([len(row) for row in ids])
        vectors = np.zeros((len(texts), model.config.hidden_size), np.float32)
        for rows in sorted_batches(np.arange(len(texts)), lengths, _BATCH):
            real = np.arange(lengths[rows].max()) < lengths[rows, None]
            padded = np.full(real.shape, self.tokenizer.pad_token_id or 0)
            padded[real] = np.concatenate([ids[row] for row in rows])
            mask = team.tensor(real)
            states = model(input_ids=team.tensor(padded), attention_mask=mask).last_hidden_state
            vectors[rows] = (states.float() * mask[..., None]).sum(1).cpu().numpy()
        return unit_rows(vectors)


def encoder_for(words: list[str], uses: Ints) -> PretrainedEncoder:
    """The English model if it knows a corpus's words. It finds all texts of another language alike."""
    english = PretrainedEncoder(ENGLISH)
    uses = uses * [word.isalpha() for word in words]
    return english if uses @ english.knows(words) >= _FEWEST_KNOWN * uses.sum() else PretrainedEncoder(MULTILINGUAL)
