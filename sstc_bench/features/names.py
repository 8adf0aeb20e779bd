"""Score how well each class's description fits each text, with any kind of pretrained model. Scores are cached."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from sstc_bench.features.frozen import view_names
from sstc_bench.models import pretrained, usage
from sstc_bench.models.endpoint import chat, client
from sstc_bench.models.endpoint.address import is_remote
from sstc_bench.models.kinds import LOADERS, kind_of
from sstc_bench.models.prompts import Prompt, clipped
from sstc_bench.models.readers import Reader
from sstc_bench.profiles import Profile
from sstc_bench.storage.digests import digest
from sstc_bench.storage.text_cache import as_matrix, open_cache

VERSION = 2
CHAT = "chat"


def _reader(model: str, profile: Profile) -> Reader:
    """Return a reader with no template. Only the profile's own encoders keep their pooling and prefix."""
    own = next((reader for reader in profile.readers if reader.encoder == model and not reader.masks), profile.reader)
    if model == own.encoder:
        return replace(own, template=None)
    return Reader(model, own.max_tokens, keep=own.keep, window=own.window, conventions=own.conventions)


def judge_kind(model: str, profile: Profile) -> str:
    """Return the kind of model: a key of LOADERS, or CHAT. A remote model is CHAT unless it is a profile's encoder."""
    if is_remote(model):
        return "encoder" if model in profile.encoders else CHAT
    return kind_of(model)


def check_judge(model: str, profile: Profile) -> None:
    if (kind := judge_kind(model, profile)) == "encoder":
        _reader(model, profile).check()
    elif kind == CHAT:
        client.check(model)
    else:
        pretrained.verify(LOADERS[kind], model)


def chat_resources(model: str, profile: Profile) -> dict[str, str]:
    """Return what a run's ID needs besides the name and address of a model, if that is a chat model."""
    is_chat = is_remote(model) and judge_kind(model, profile) == CHAT
    return {"replies": str(chat.READING_VERSION)} if is_chat else {}


def make_prompts(texts: Sequence[str], descriptions: Sequence[str], statement: str, profile: Profile) -> list[Prompt]:
    """Return a question about each text, which is cut to about the profile's tokens."""
    reader = profile.reader
    return [Prompt(clipped(text, reader.max_tokens, reader.keep), tuple(descriptions), statement) for text in texts]


def name_scores(
    texts: Sequence[str],
    descriptions: Sequence[str],
    statement: str,
    model: str,
    profile: Profile,
    is_framed: bool = True,
) -> np.ndarray:
    """Return [texts, classes], higher for a better fit. `statement` has `{}` where a description goes.

    A sentence encoder gives cosines to the statements; `prompt_scores` says what other kinds give.
    """
    if not len(texts):
        return np.zeros((0, len(descriptions)), np.float32)
    if judge_kind(model, profile) == "encoder":
        return _reader(model, profile).cosines(texts, [statement.format(each) for each in descriptions])
    if is_remote(model):
        return prompt_scores(make_prompts(texts, descriptions, statement, profile), model, profile)
    return prompt_scores([Prompt(text, tuple(descriptions), statement) for text in texts], model, profile, is_framed)


def prompt_scores(prompts: Sequence[Prompt], model: str, profile: Profile, is_framed: bool = True) -> np.ndarray:
    """Return a language model's [prompts, classes] log probabilities or log odds. An unusable answer gives NaN."""
    revision = pretrained.revision(model)
    if is_remote(model):
        usage.note_reader(Reader(model, profile.reader.max_tokens))
        return chat.chat_scores(model, prompts)
    from sstc_bench.models import hardware
    from sstc_bench.models.judges import shared_judge

    keys, tokens = list(map(chat.key, prompts)), profile.reader.max_tokens
    by_key = dict(zip(keys, prompts, strict=True))

    def compute(missing: list[str]) -> list[bytes]:
        judge = shared_judge(model, kind_of(model), tokens, revision)
        return [row.tobytes() for row in judge.scores([by_key[key] for key in missing], is_framed)]

    usage.note_precision("fp32")
    name = digest(VERSION, revision, tokens, is_framed, hardware.device().type)
    found = as_matrix(open_cache(f"names-{name}").get(keys, compute, "Judging class names", chunk=64))
    usage.note_answers(model, {key: (int(read), True) for key, read in zip(keys, found[:, -1], strict=True)})
    return found[:, :-1]


def as_probabilities(scores: np.ndarray) -> np.ndarray:
    """Apply the softmax. All classes are equally likely where there was no usable answer."""
    return scipy.special.softmax(np.nan_to_num(scores), axis=1)


def name_views(texts: Sequence[str], descriptions: Sequence[str], profile: Profile) -> dict[str, np.ndarray]:
    """Return each view's [texts, classes] scores of the descriptions, by the view's name."""
    scores = [each for reader in profile.readers for each in reader.class_scores(texts, descriptions)]
    return dict(zip(view_names(profile), scores, strict=True))
