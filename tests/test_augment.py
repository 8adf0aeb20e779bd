from pathlib import Path

import numpy as np
import pytest
from toys import WORDS, save_tokenizer, spoil, toy_frame

from sstc_bench import InputError, compare, run
from sstc_bench.augment import get_augmenter, translate
from sstc_bench.augment.replace import WordReplacer

ODD = ["", "rain", ("goal match " * 25 + ". ") * 60]


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    """An untrained seq2seq model: it runs the real code path and writes nonsense."""
    import torch
    import transformers

    folder, sizes = tmp_path_factory.mktemp("t5"), {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 1}
    torch.manual_seed(0)
    config = transformers.T5Config(vocab_size=len(WORDS), decoder_start_token_id=0, eos_token_id=3, **sizes)
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    save_tokenizer(folder)
    transformers.AutoTokenizer.from_pretrained(folder, eos_token="[SEP]").save_pretrained(folder)
    return str(folder)


def test_replacement_spares_the_most_telling_word():
    replacer = WordReplacer(["the rare cat", "the cat", "the dog", "the dog"])
    # Scores are 0, ln 4 and ln 2 over 3, so the gaps to the best are as 2 : 0 : 1. Their sum is 0.7 * 3, capped at 1.
    assert replacer.probabilities(["the", "rare", "cat"]) == pytest.approx([1, 0, 0.7])
    assert {replacer("the rare cat", seed).split()[1] for seed in range(20)} == {"rare"}
    assert len({replacer("the rare cat", seed) for seed in range(20)}) > 1


def test_long_texts_are_split_and_lose_no_word():
    pieces = translate.split_sentences(text := "One. Two words!<br />" + "more " * 130)
    assert [len(piece.split()) for piece in pieces] == [1, 2, 60, 60, 10]
    assert " ".join(pieces).split() == text.replace("<br />", " ").split()


def test_tokens_are_sampled_at_the_temperature():
    import torch

    sampler = translate.Sampler([str(i) for i in range(4000)], 0, torch.full((4000,), 9), 0)
    chosen = sampler(torch.zeros(4000, 1), torch.tensor([[0.0, 0.9 * np.log(9)]]).repeat(4000, 1)).argmax(1)
    assert chosen.float().mean().item() == pytest.approx(0.9, abs=0.012)


@pytest.mark.parametrize("name", ["tfidf", "backtranslation"])
def test_empty_short_and_long_texts(name, translator):
    (augmenter := get_augmenter(name, translator)).fit(toy_frame(5).text.tolist())
    empty, short, long = augmenter(ODD)
    assert (empty, bool(short)) == ("", True)
    assert len(long.split()) >= 60  # something of every sentence


def test_back_translation_is_seeded_by_text_and_view_and_is_cached(translator, own_cache, monkeypatch):
    augmenter, texts = get_augmenter("backtranslation", translator), toy_frame(2).text.tolist()
    together = augmenter(texts)
    assert together != texts
    assert augmenter(texts, variant=1) != together
    monkeypatch.setenv("SSTC_BENCH_CACHE", str(own_cache / "other"))
    assert [augmenter([text])[0] for text in texts] == together
    monkeypatch.delattr(translate, "_translate")
    assert augmenter(texts) == together


def test_a_translator_whose_weights_do_not_load(translator):
    with pytest.raises(InputError, match="would be random"):
        get_augmenter("backtranslation", spoil(translator)).check()


def test_a_model_that_cannot_translate(encoder):
    with pytest.raises(InputError, match="cannot translate"):
        get_augmenter("backtranslation", encoder).check()


def test_own_paraphrases_train_and_are_named(data, encoder):
    import pandas as pd

    frame = pd.read_csv(data / "train.csv").assign(paraphrase=lambda rows: rows.text + " today")
    frame.to_csv("mine.csv", index=False)
    settings = {"all.steps": 5, "uda.augmenter": "mine.csv"}
    options = {"profile": "quick", "encoder": encoder, "seeds": 1, "settings": settings}
    assert run("uda", data, **options).error.isna().all()
    assert "paraphrases from mine.csv" in str(compare("sstc-results"))
    frame[:50].to_csv("mine.csv", index=False)
    assert "has no paraphrase for" in run("uda", data, **options).error.iloc[-1]


def test_the_command_shows_pairs_and_fills_the_cache(cli, translator, own_cache):
    toy_frame(2).to_csv("a.csv")
    shown = cli("augment", "--dataset", "a.csv", "--augmenter", "backtranslation", "--translators", translator, "--all")
    assert shown.stdout.count("original ") == shown.stdout.count("augmented ") == 5
    assert list(Path(own_cache, "paraphrases").rglob("*.arrow"))


def test_the_probability_of_replacement_is_a_setting(cli, data):
    def changed(augmenter):
        lines = cli("augment", "--dataset", data, "--augmenter", augmenter, "--show", 20).stdout.split("\n\n")[:-1]
        return sum(
            a != b for pair in lines for a, b in zip(*(line.split()[1:] for line in pair.split("\n")), strict=True)
        )

    assert 0 == changed("tfidf:0") < changed("tfidf:0.2") < changed("tfidf")
    assert "from 0 to 1" in cli("augment", "--augmenter", "tfidf:7", status=2).stderr
