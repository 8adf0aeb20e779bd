"""Tune a profile's encoder on scored pairs of texts, with the trainer of sentence-transformers."""

import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from sentence_transformers import SentenceTransformer, SentenceTransformerTrainer, SentenceTransformerTrainingArguments
from sentence_transformers.sentence_transformer.losses import CosineSimilarityLoss
from transformers import PrinterCallback

from sstc_bench.models import hardware
from sstc_bench.models.encoder import load_stack
from sstc_bench.models.pooling import Pooler
from sstc_bench.models.readout import EncoderSettings
from sstc_bench.models.states import States
from sstc_bench.models.tokens import Tokenizer


class ReaderModule(torch.nn.Module):
    """Reads texts as every other method does: the profile's length, template and pooling."""

    def __init__(self, reader: EncoderSettings) -> None:
        super().__init__()
        self.stack, self.read = load_stack(reader.encoder), Tokenizer(reader)
        self.pooler = Pooler(self.read)
        self.stack.dropout = 0.1

    def preprocess(self, inputs: Sequence[str], **_: Any) -> dict[str, torch.Tensor]:
        ids = [torch.tensor(row) for row in self.read(inputs)]
        return {"input_ids": torch.nn.utils.rnn.pad_sequence(ids, batch_first=True, padding_value=-1)}

    def forward(self, features: dict[str, torch.Tensor], **_: Any) -> dict[str, torch.Tensor]:
        present = features["input_ids"] >= 0
        ids = States(features["input_ids"][present], present.sum(1).cpu().numpy())
        with hardware.autocast():
            states = self.stack.run(self.stack.embed(ids), 0, len(self.stack.layers))
        return {**features, "sentence_embedding": self.pooler(states)}


def tune_on_pairs(
    reader: EncoderSettings, pairs: Sequence[tuple[str, str, float]], batch: int, learning_rate: float, seed: int
) -> dict[str, np.ndarray]:
    """Train for one pass, pulling each pair's cosine towards its score. Return the encoder's weights."""
    module = ReaderModule(reader)
    model = SentenceTransformer(modules=[module], device=hardware.device().type)
    data = Dataset.from_dict(dict(zip(("first", "second", "label"), map(list, zip(*pairs, strict=True)), strict=True)))
    with tempfile.TemporaryDirectory() as folder:
        arguments = SentenceTransformerTrainingArguments(
            folder,
            num_train_epochs=1,
            per_device_train_batch_size=batch,
            learning_rate=learning_rate,
            warmup_steps=len(pairs) // batch // 10,
            seed=seed,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            use_cpu=hardware.device().type == "cpu",
            dataloader_pin_memory=False,
        )
        arguments._n_gpu = min(1, arguments.n_gpu)  # or the trainer multiplies the batch over every card it sees
        trainer = _Trainer(model, arguments, data, loss=CosineSimilarityLoss(model))
        trainer.remove_callback(PrinterCallback)
        with hardware.repeatable_gradients():
            trainer.train()
    return {name: weight.cpu().numpy() for name, weight in module.stack.state_dict().items()}


class _Trainer(SentenceTransformerTrainer):
    def add_model_card_callback(self, *_: Any, **__: Any) -> None:
        """Write no model card, so that nothing is looked up on the Hub for one."""
