"""Each card's loader, on a small archive of the published layout served on loopback."""

import functools
import hashlib
import io
import os
import re
import shutil
import tarfile
import threading
import zipfile
from collections import Counter
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest

from sstc_bench import InputError, load_dataset
from sstc_bench.data.cards import all_cards
from sstc_bench.data.corpus import Rows
from sstc_bench.data.layouts import read_portion
from sstc_bench.data.public import load_card, own_split
from sstc_bench.language import detect_language
from sstc_bench.method import spelt_out
from sstc_bench.storage import download
from sstc_bench.storage.digests import file_digest

POST = "From: someone\nSubject: a hint\n\ncafé {}"


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        status = self.server.errors.pop(0) if self.server.errors else None
        self.send_error(status) if status else super().do_GET()

    def copyfile(self, source, output):
        self.server.requests += 1
        output.write(source.read()[: self.server.cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch, own_cache):
    (tmp_path / "site").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "site")) as server:
        server.folder, server.requests, server.cut = tmp_path / "site", 0, None
        server.errors = []
        monkeypatch.setattr(download, "PAUSES", (0, 0, 0))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in all_cards():
            monkeypatch.setenv(f"SSTC_BENCH_URL_{name.upper()}", f"http://127.0.0.1:{server.server_port}/{{path}}")
        monkeypatch.delenv("SSTC_BENCH_OFFLINE")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def tar(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content := text.encode("latin-1"))
            archive.addfile(member, io.BytesIO(content))


def publish(name, server):
    """The card, with the row counts and digests of a stand-in that has two rows in each file."""
    card = all_cards()[name]
    columns = {
        "dbpedia": {"label": [1, 0], "title": ["T", "U"], "content": ["b", "a"]},
        "yahoo_answers": {"topic": [1, 0], "question_title": "q", "question_content": ["", "c"], "best_answer": "a"},
    }.get(name, {"text": ["b", "a"], "label": [1, 0]})
    archives = {
        "20newsgroups": {
            f"20news-bydate-{part}/{group}/7": POST.format(part)
            for part in ("train", "test")
            for group in ("sci.med", "alt.atheism")
        },
        "ohsumed": {
            f"ohsumed-first-20000-docs/{part}/{place}": text
            for part in ("training", "test")
            for place, text in {"C01/01": "a", "C01/02": "twice", "C04/02": "twice", "C04/03": "b"}.items()
        },
    }
    for portion in (card.train, card.test):
        portion.rows = 2 * len(portion.files)
        for file in portion.files:
            (path := server.folder / file.path).parent.mkdir(exist_ok=True)
            if not path.exists():
                tar(path, archives[name]) if name in archives else pd.DataFrame(columns).to_parquet(path)
            file.sha256 = file.sha256 and file_digest(path)
    return card


@pytest.mark.parametrize(
    ("name", "texts", "labels"),
    [
        ("ag_news", ["b", "a"], ["Sports", "World"]),
        ("imdb", ["b", "a"], ["positive", "negative"]),
        ("dbpedia", ["b", "a"], ["EducationalInstitution", "Company"]),
        ("yahoo_answers", ["q a", "q c a"] * 2, ["Science & Mathematics", "Society & Culture"] * 2),
        ("20newsgroups", ["café train"] * 2, ["sci.med", "alt.atheism"]),
        ("ohsumed", ["b", "a"], ["Neoplasms", "Bacterial Infections and Mycoses"]),
    ],
)
def test_a_card_downloads_once_and_reads_its_layout(server, name, texts, labels):
    corpus, requests = load_card(card := publish(name, server)), server.requests
    assert (corpus.train.texts, [corpus.classes[c] for c in corpus.train.labels]) == (texts, labels)
    assert len(corpus.test.texts) == 2
    assert load_card(card).digest == corpus.digest
    assert server.requests == requests > 0


@pytest.mark.parametrize("name", ["ohsumed", "20newsgroups"])
def test_a_download_and_a_mirror_are_the_same_corpus(server, name, tmp_path, monkeypatch):
    card = all_cards()[name]
    names = dict(list(zip(card.codes or card.classes, card.classes, strict=True))[:3])
    places = [f"{code}/{100 * c + n:07}" for c, code in enumerate(names) for n in range(5)]
    tar(
        server.folder / card.train.files[0].path,
        {f"top/{p.folder}/{place}": POST.format(place) for p in (card.train, card.test) for place in places},
    )
    for portion in (card.train, card.test):
        portion.rows, portion.files[0].sha256 = 15, None
    downloaded = load_card(card)

    places.sort(key=lambda place: hashlib.sha256(place.encode()).hexdigest())
    (folder := tmp_path / "mirror" / name).mkdir(parents=True)
    rows = pd.DataFrame({"text": map(POST.format, places), "label": [names[place.split("/")[0]] for place in places]})
    for part in ("train", "test"):
        rows.to_parquet(folder / f"{part}.parquet")
    monkeypatch.setenv("SSTC_BENCH_DATA", str(folder.parent))
    assert load_card(card).digest == downloaded.digest


def test_a_busy_server_is_asked_again_and_one_that_refuses_is_not(server, monkeypatch):
    card, server.errors = publish("ohsumed", server), [403, 503, 503]
    assert card.other_addresses
    monkeypatch.delenv("SSTC_BENCH_URL_OHSUMED")
    card.address, card.other_addresses = (
        f"http://127.0.0.1:{server.server_port}/absent",
        [f"http://127.0.0.1:{server.server_port}/{{path}}"],
    )
    assert load_card(card).train.texts == ["b", "a"]


def test_a_bad_download_without_a_digest_is_not_kept(server, monkeypatch):
    from sstc_bench.models import elmo_files

    monkeypatch.setenv("SSTC_BENCH_URL_ELMO", f"http://127.0.0.1:{server.server_port}")
    (folder := server.folder / (size := elmo_files.SIZES["small"])).mkdir()
    for part in ("weights.hdf5", "options.json"):
        (folder / f"elmo_{size}_{part}").write_text("<html>Try later</html>")
    card = publish("ohsumed", server)
    (server.folder / card.train.files[0].path).write_text("<html>Try later</html>")
    for attempt in (1, 2):
        for load in (lambda: elmo_files.read(*elmo_files.locate("small")), lambda: load_card(card)):
            with pytest.raises(InputError, match="fetch it again"):
                load()
        assert server.requests == 3 * attempt


def test_imdb_loses_its_tags(tmp_path, monkeypatch):
    (folder := tmp_path / "imdb").mkdir()
    for part in ("train", "test"):
        pd.DataFrame({"text": ["Bad.<br /><br />Very.", "1 < 2"], "label": ["negative", "positive"]}).to_parquet(
            folder / f"{part}.parquet"
        )
    monkeypatch.setenv("SSTC_BENCH_DATA", str(tmp_path))
    assert load_dataset("imdb").test.texts == ["Bad. Very.", "1 < 2"]


def test_a_cached_sentence_encoder_is_accepted_offline(own_cache, monkeypatch):
    from sstc_bench.models import use

    monkeypatch.setattr(use, "require", lambda *_: None)
    with pytest.raises(InputError, match="needs a download"):
        use.check(use.DEFAULT_HANDLE)
    (folder := own_cache / "downloads/tfhub/063d866c06683311b44b4992fd46003be952409c").mkdir(parents=True)
    (folder / "saved_model.pb").touch()
    use.check(use.DEFAULT_HANDLE)


def test_a_wrong_digest_is_refused(server):
    publish("ag_news", server)
    with pytest.raises(InputError, match="does not match its SHA-256"):
        load_dataset("ag_news")


def test_an_interrupted_download_leaves_nothing_behind(server, own_cache):
    card, server.cut = publish("ohsumed", server), 50
    with pytest.raises(InputError, match="cannot be downloaded"):
        load_card(card)
    assert [path for path in own_cache.rglob("*") if path.is_file() and path.suffix != ".lock"] == []
    server.cut = None
    assert load_card(card).train.texts == ["b", "a"]


def test_a_damaged_copy_is_fetched_again(server, own_cache):
    load_card(card := publish("imdb", server))
    next(own_cache.rglob("train*.parquet")).write_bytes(b"cut")
    assert load_card(card).train.texts == ["b", "a"]


def test_with_no_network_the_message_says_what_to_put_where(cli, own_cache):
    said = cli("run", "--methods", "pgpl", "--dataset", "ohsumed", status=2).stderr
    assert "corpora/ohsumed-first-20000-docs.tar.gz" in said
    assert str(own_cache / "downloads" / "ohsumed") in said


def test_a_mirror_comes_first_and_is_prepared_too(tmp_path, monkeypatch):
    (folder := tmp_path / "20newsgroups").mkdir()
    for part in ("train", "test"):
        pd.DataFrame({"text": POST.format(1), "label": ["sci.med", "sci.space"]}).to_parquet(folder / f"{part}.parquet")
    monkeypatch.setenv("SSTC_BENCH_DATA", str(tmp_path))
    corpus = load_dataset("20newsgroups")
    assert corpus.train.texts == ["café 1"] * 2
    assert "is a sample: 2 of 11,314" in corpus.caveats[0]


def test_the_demo_never_names_a_text_s_own_class():
    corpus = load_dataset("demo")
    assert len(corpus.classes) == 10
    assert not set(corpus.train.texts) & set(corpus.test.texts)
    for part in (corpus.train, corpus.test):
        assert all(corpus.classes[c] not in text.lower() for text, c in zip(part.texts, part.labels, strict=True))


def test_the_demo_is_the_same_in_every_process(spawn, tmp_path):
    (tmp_path / "fingerprint.py").write_text("import sstc_bench\nprint(sstc_bench.load_dataset('demo').digest)\n")
    processes = [spawn("fingerprint", PYTHONHASHSEED=seed) for seed in "12"]
    assert [process.communicate()[0].strip() for process in processes] == [load_dataset("demo").digest] * 2


DOWNLOADS = Path(
    os.environ.get("SSTC_BENCH_DOWNLOADS_FIXTURE", Path(__file__).parents[2] / "shared/downloads")
).resolve()
SUITE = [name for name, card in all_cards().items() if "githubusercontent" in card.address]


@pytest.mark.skipif(not DOWNLOADS.is_dir(), reason="SSTC_BENCH_DOWNLOADS_FIXTURE is not set")
@pytest.mark.parametrize("name", SUITE)
def test_the_original_files_match_their_card(server, name):
    shutil.copytree(
        DOWNLOADS / (all_cards()[name].files_of or name),
        server.folder,
        dirs_exist_ok=True,
        copy_function=shutil.copyfile,
    )
    corpus, card = load_dataset(name), all_cards()[name]
    assert (corpus.classes, len(corpus.train.texts) - corpus.given) == (card.classes, card.train.rows)
    assert corpus.target.several or len(set(corpus.test.labels)) == len(card.classes)
    assert not any(re.search(r"^Title: |\|LBR\||Â£", text) for text in corpus.train.texts + corpus.test.texts)
    assert detect_language(corpus.train.texts) == {"rn": "rw"}.get(card.language, card.language)  # it lacks Kirundi
    assert card.test.files or not set(corpus.train.texts) & set(corpus.test.texts)


@pytest.mark.parametrize(
    ("name", "contents", "text", "label"),
    [
        ("clinc150", ['{"val": [], "train": [["sure", "yes"]]}'], "sure", "yes"),
        ("amazon5", ['[{"label": "neutral", "sentence": "So so"}]'], "So so", "neutral"),
        ("scicite", ['{"text": "a\u2028b", "label": "method"}\n'], "a\u2028b", "method"),
        ("stackoverflow", ['\ufeff"Quoted" title\n', "20\n"], '"Quoted" title', "Magento"),
        ("subj", ["1 wait\u2026 what\n"], "wait\u2026 what", "objective"),
        ("goemotions", ['two\t1,2\tid\n"a ""b"""\t27\tid\n'], 'a "b"', "neutral"),
        ("germeval2018", ['"So\tOFFENSE\tINSULT\n'], '"So', "INSULT"),
        ("csl_chinese", ['to category\t"空间"记忆\t教育学\n'], '"空间"记忆', "education"),
        ("davidson", [',count,class,tweet\n0,3,2,"two\nlines"\n'], "two\nlines", "neither"),
        ("masakhanews_rundi", ["category\theadline\ttext\turl\nhealth\tA\tb\tc\n"], "A b", "health"),
        ("financial_phrasebank", ["£5 @ noon@positive\r\n"], "£5 @ noon", "positive"),
    ],
)
def test_each_layout(name, contents, text, label, tmp_path):
    card, paths = all_cards()[name], [tmp_path / str(i) for i in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(data := content.encode(card.encoding.removesuffix("-sig")))
        if card.member:
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr(card.member, data)
    assert read_portion(card, card.train, paths) == Rows([text], [label])


def test_files_of_one_name_in_two_folders_stay_apart(server):
    card = all_cards()["hwu64"]
    for part, portion in (("train", card.train), ("test", card.test)):
        (server.folder / part).mkdir()
        portion.rows = 2
        for file, content in zip(portion.files, (f"{part} a\n{part} b\n", "alarm_set\nqa_maths\n"), strict=True):
            (server.folder / file.path).write_text(content)
            file.sha256 = None
    corpus = load_card(card)
    assert (corpus.train.texts, corpus.test.texts) == (["train a", "train b"], ["test a", "test b"])
    assert corpus.descriptions == ["alarm set", "question on maths"]


def test_our_own_split_drops_repeats_and_keeps_the_shares_in_any_order():
    texts, labels = [*map(str, range(60)), "0"], ["a"] * 50 + ["b"] * 10 + ["a"]
    train, test = own_split(Rows(texts, labels))
    assert (Counter(train.labels), Counter(test.labels)) == ({"a": 40, "b": 8}, {"a": 10, "b": 2})
    assert own_split(Rows(texts[::-1], labels[::-1])) == (train, test)


def test_every_class_has_plain_words():
    assert [spelt_out(name) for name in ("NaturalPlace", "card_declined", "OS X")] == [
        "natural place",
        "card declined",
        "OS X",
    ]
    for card in all_cards().values():
        assert set(card.descriptions) <= set(card.classes)
        assert all(name in card.descriptions for name in card.classes if re.search(r"[./]", name))
