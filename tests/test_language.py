"""Texts that are not English are detected, and get a multilingual encoder and character n-grams."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toys import toy_frame

from sstc_bench import TextClassifier, load_dataset, load_model, plan, profiles, reproduce
from sstc_bench.errors import InputError
from sstc_bench.features import make_view
from sstc_bench.features.views import fit_views, list_views
from sstc_bench.features.words import Lexicon
from sstc_bench.language import detect_language
from sstc_bench.profiles import E5, MINILM, MULTILINGUAL_MINILM, XLM_ROBERTA, get_profile
from sstc_bench.runs.folder import load_records

ENGLISH = ["My parcel never came", "Please cancel the order", "The invoice is wrong", "I cannot log in any more"]
GERMAN = ["Mein Paket ist nie angekommen", "Bitte stornieren Sie die Bestellung", "Die Rechnung ist leider falsch"]
SPANISH = ["Mi paquete nunca llegó", "Por favor, cancelen el pedido", "La factura está equivocada"]
CHINESE = ["包裹一直没到", "请取消这个订单", "发票开错了"]
SOURCE = Path(profiles.__file__).read_text("utf-8").splitlines()


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (GERMAN, "de"),
        ([text.upper() for text in GERMAN], "de"),
        (CHINESE, "zh"),
        (GERMAN + SPANISH, "mul"),
        (ENGLISH + SPANISH, "mul"),
        (ENGLISH + GERMAN[:1], "en"),
        (ENGLISH + GERMAN[:1] * 50, "en"),  # such as an automatic reply
        ([*GERMAN, "", " ", *map(str, range(50))], "de"),
        (["ok", "refund", "alarm", "no", "pizza menu", "lol idk", "thx", "play radio"], "en"),
        (["myocardial infarction", "status epilepticus", "renal carcinoma", "EBITDA vs capex", "ORA-00942"], "en"),
        ([line for line in SOURCE if "=" in line], "en"),
        (["", "👍", "42"], "en"),
        ([], "en"),
    ],
)
def test_detection(texts, language):
    assert detect_language(texts) == language


def test_the_demo_s_docstrings_are_english():
    assert detect_language(load_dataset("demo").train.texts) == "en"


def test_the_readers_follow_the_language_and_the_flags_override_them():
    assert get_profile("quick", language="de").encoders == [MULTILINGUAL_MINILM]
    assert get_profile("laptop", language="zh").trained_reader.encoder == MULTILINGUAL_MINILM
    assert [r.encoder for r in get_profile("strong", language="mul").readers if r.masks] == [XLM_ROBERTA]
    assert get_profile("paper", language="de").readers == get_profile("paper").readers
    assert make_view("sbert", get_profile(language="de")).model == MULTILINGUAL_MINILM
    named = get_profile("laptop", views=f"{MINILM},{E5}", language="pt-BR")
    assert (named.encoders, named.trained_reader.encoder, named.language) == ([MINILM, E5], E5, "pt")
    assert [list_views(each.readers)[-1].weight for each in (named, get_profile())] == [0.6, 0.25]
    for english in ("en", "EN", "en_GB", "eng", "English"):
        assert get_profile(language=english) == get_profile()
    with pytest.raises(InputError, match=r"--language.*'German'"):
        get_profile(language="German")


def test_characters_relate_the_forms_of_a_word():
    texts = ["Rechnungen", "Rechnungsbetrag", "Paketdienst", "Pakete"]
    words, characters = (Lexicon().fit(texts, counted)[0] for counted in ("words", "characters"))
    assert (words @ words.T).nnz == 4
    assert ((characters @ characters.T).toarray() - np.eye(4)).argmax(1).tolist() == [1, 0, 3, 2]


def test_the_lexical_view_differs_and_the_encoder_s_cache_is_shared(quick, encoder):
    german = get_profile("quick", encoder, language="de")
    assert german.reader.cache_name() == quick.reader.cache_name()
    views = [fit_views(GERMAN + SPANISH, each.readers) for each in (quick, german)]
    assert [each.lexicon.vectorizer.analyzer for each in views] == ["word", "char_wb"]


@pytest.fixture
def german(encoder, monkeypatch):
    """A German file. The toy encoder stands in for the multilingual one."""
    toy = replace(profiles.MULTILINGUAL["quick"], readers=get_profile("quick", encoder).readers)
    monkeypatch.setitem(profiles.MULTILINGUAL, "quick", toy)
    texts = [f"{text}, Nummer {number}" for number in range(12) for text in GERMAN]
    pd.DataFrame({"text": texts, "label": ["lost", "cancel", "bill"] * 12}).to_csv("post.csv", index=False)
    return "post.csv"


def test_each_data_set_gets_its_own_readers_and_the_id_follows_them(german):
    def planned(dataset, **flags):
        return plan("supervised", dataset, seeds=1, profile="quick", **flags)

    detected, english = planned([german, toy_frame(4)])
    assert [run.method.profile.language for run in (detected, english)] == ["de", "en"]
    assert english.id == planned(toy_frame(4), language="en")[0].id
    assert "lexical" not in english.identity["encoder"]
    assert planned(german, language="fr")[0].id == detected.id != planned(german, language="en")[0].id


def test_an_english_encoder_on_another_language_is_a_caveat(german, caplog):
    [run] = plan("supervised", german, seeds=1, profile="paper")
    assert "only English" in run.request()["data"].caveats[-1]
    assert "only English" in caplog.text


def test_run_says_and_records_the_choice(german, cli):
    said = cli("run", "--methods", "labelspread", "--dataset", german, "--profile", "quick", "--seeds", 1, "--jobs", 1)
    assert said.stderr.count("language: de") == 1
    assert {(r.language, r.encoder.lexical) for r in load_records("sstc-results")[0]} == {("de", "characters")}


def test_a_saved_model_holds_the_choice(german, cli):
    flags = "--method", "labelspread", "--folds", 0, "--save-model", "post.sstc"
    assert "language: de" in cli("label", german, "--out", "out.csv", *flags).stderr
    assert json.loads(zipfile.ZipFile("post.sstc").read("model.json"))["language"] == "de"
    frame, model = pd.read_csv(german), load_model("post.sstc")
    fitted = TextClassifier("labelspread").fit(frame.text, frame.label)
    assert model.language == fitted.model_.language == "de"
    assert np.allclose(model.predict_proba(frame.text), fitted.predict_proba(frame.text), atol=1e-5)
    assert TextClassifier("tfidf+svm", language="en").fit(frame.text, frame.label).model_.language == "en"


def test_a_study_finds_its_stored_runs_again(german):
    Path("study.toml").write_text(f'title = "Post"\ndatasets = ["{german}"]\nrows = [{{ method = "majority" }}]\n')
    tables = [reproduce("study.toml", run=run, profile="quick", seeds=1, out="out") for run in (True, False)]
    assert [each.undone for each in tables] == ["", ""]
    assert [record.language for record in load_records("out")[0]] == ["de"]
