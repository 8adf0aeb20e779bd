import itertools
import shutil
from pathlib import Path

import pytest
from toys import snapshot, write_plugin

from sstc_bench import compare, pack, run
from sstc_bench.runs.folder import load_records


def contents(folder):
    records, damaged = load_records(folder)
    return damaged, [(record.model_dump(), [each.tolist() for each in record.predictions]) for record in records]


@pytest.fixture
def grid(data):
    write_plugin()
    return lambda seeds: run("mine", data, plugins=["mine.py"], baseline="tfidf+svm", seeds=seeds, out="out")


def test_packed_runs_are_read_and_reused_beside_loose_ones(cli, grid):
    grid(2)
    before, table = contents("out"), compare("out", "tfidf+svm").render("csv")
    cli("pack", "out")
    assert (contents("out"), compare("out", "tfidf+svm").render("csv")) == (before, table)
    assert not list(Path("out/runs").iterdir())
    grid(3)
    assert len(snapshot("out")) == 2
    both = contents("out")
    assert len(pack("out").files) == len(list(Path("out/packed").iterdir())) == 1
    assert contents("out") == both


def test_a_kill_at_any_file_operation_loses_nothing(grid, monkeypatch):
    grid(1)
    pack("out")
    grid(2)
    before = contents("out")
    for last in itertools.count():
        folder, done = shutil.copytree("out", f"copy{last}"), itertools.count()

        def dying(operation, done=done, last=last):
            def wrapper(*arguments, **options):
                if next(done) >= last:
                    raise KeyboardInterrupt
                return operation(*arguments, **options)

            return wrapper

        try:
            with monkeypatch.context() as patch:
                for name in ("unlink", "replace"):
                    patch.setattr(Path, name, dying(getattr(Path, name)))
                pack(folder)
            break
        except KeyboardInterrupt:
            assert contents(folder) == before
            pack(folder)
            assert contents(folder) == before
            assert len([*Path(folder).glob("runs/*"), *Path(folder).glob("packed/*")]) == 1
    assert last > 7


def test_damaged_files_are_named_and_left_as_they_are(cli, grid):
    grid(1)
    (packed,) = pack("out").files
    packed.write_bytes(packed.read_bytes()[:-30])
    grid(1)
    (loose := min(Path("out/runs").glob("*.parquet"))).write_bytes(b"cut")
    said = cli("pack", "out", status=1).stderr
    assert all(path.exists() and path.name in said for path in (packed, loose))
    assert f"{packed.name} is damaged" in " ".join(cli("table", "out").stdout.split())
