"""Real processes: signals, local workers, and a Dask cluster on loopback."""

import json
import os
import signal
from pathlib import Path

import pytest
from toys import snapshot, stored_predictions, wait_until, write_plugin

from sstc_bench import load_results, run
from sstc_bench.runs import cluster

NOTE_THE_SEED = "open('fits', 'a').write(str(task.seed))"
MINE = ("run", "--methods", "mine", "--plugin", "mine.py", "--baseline", "none", "--out", "out", "--seeds", 4)


@pytest.mark.parametrize(("blow", "jobs", "status"), [(signal.SIGINT, 2, 130), (signal.SIGKILL, 1, -9)])
def test_an_interrupted_command_goes_on_where_it_stopped(spawn, cli, data, blow, jobs, status):
    write_plugin(fit="while task.seed > 1 and not Path('go').exists(): time.sleep(0.05)")
    process = spawn("sstc_bench", *MINE, "--dataset", data, "--jobs", jobs)
    wait_until(lambda: len(snapshot("out")) == 2)
    os.killpg(process.pid, blow)
    assert "Traceback" not in (said := process.communicate(timeout=120)[1]), said
    assert process.returncode == status
    before = snapshot("out")
    Path("go").touch()
    cli(*MINE, "--dataset", data, "--jobs", 1)
    assert len(snapshot("out")) == 4
    assert before.items() <= snapshot("out").items()


def test_two_commands_share_a_folder_and_no_run_is_done_twice(spawn, data):
    write_plugin(fit=f"{NOTE_THE_SEED}\n        while len(Path('fits').read_text()) < 2: time.sleep(0.05)")
    processes = [spawn("sstc_bench", *MINE, "--dataset", data, "--jobs", 1) for _ in range(2)]
    tables = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    assert tables[0] == tables[1]
    assert sorted(Path("fits").read_text()) == list("0123")


def test_two_workers_and_another_hash_seed_predict_as_one_process(spawn, cli, data, encoder, own_cache):
    words = ("run", "--methods", "pgpl,cotrain,uda", "--dataset", data, "--encoder", encoder, "--seeds", 2)
    words += ("--profile", "quick")
    words += ("--set", "all.steps=10", "--set", "uda.augmenter=tfidf", "--set", "cotrain.iterations=5")
    process = spawn("sstc_bench", *words, "--jobs", 2, "--out", "two", PYTHONHASHSEED="7")
    assert "Traceback" not in process.communicate()[1]
    cli(*words, "--jobs", 1, "--out", "one")
    assert stored_predictions("two") == stored_predictions("one")


def test_local_workers_see_one_card_each_get_the_helpers_and_name_the_line_that_fails(data, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    monkeypatch.setattr(cluster, "gpu_count", lambda: 2)
    Path("own").mkdir()
    Path("own/helper.py").write_text("def check(seed):\n    return 1 / (seed - 1)")
    note_the_card = "Path('card' + os.environ['CUDA_VISIBLE_DEVICES']).touch(); time.sleep(1)"
    write_plugin(f"{note_the_card}; import helper; helper.check(task.seed); 1 / (task.seed - 2)", path="own/mine.py")
    errors = run("mine", data, plugins=["own/mine.py"], baseline=None, seeds=3, jobs=2).error
    assert sorted(path.name for path in Path().glob("card*")) == ["card5", "card7"]
    assert errors.isna()[0]
    assert "helper.py, line 2" in errors[1]
    assert "mine.py, line 19" in errors[2]


def test_a_scheduler_whose_workers_have_no_plug_in_and_one_of_which_dies(spawn, data, tmp_path, monkeypatch):
    address_file, death = tmp_path / "scheduler.json", tmp_path / "died"
    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    spawn("dask", "scheduler", *loopback, "--port", 0, "--scheduler-file", address_file)
    for _ in range(2):
        spawn("dask", "worker", *loopback, "--scheduler-file", address_file, "--nthreads", 1, "--no-nanny")
    wait_until(lambda: address_file.exists() and address_file.read_text().endswith("}"))

    (tmp_path / "caller").mkdir()
    monkeypatch.chdir(tmp_path / "caller")
    write_plugin(fit=f"if task.seed == 1 and not Path('{death}').exists(): Path('{death}').touch(); os._exit(1)")
    options = {"plugins": ["mine.py"], "baseline": None, "seeds": 4}
    run("mine", data, out="there", scheduler=json.loads(address_file.read_text())["address"], **options)
    assert death.exists()
    assert load_results("there").seed.tolist() == [0, 1, 2, 3]
    run("mine", data, out="here", **options)
    assert stored_predictions("there") == stored_predictions("here")


def test_help_list_and_table_do_not_import_torch(spawn, data):
    run("tfidf+svm", data, baseline=None, seeds=2, out="out")
    commands = [["--help"], ["list"], ["table", "out"], ["reproduce", "pgpl-table2", "--no-run"]]
    for process in [spawn("sstc_bench", *words, PYTHONPROFILEIMPORTTIME="1") for words in commands]:
        imported = {line.rpartition("|")[2].strip() for line in process.communicate()[1].splitlines()}
        assert process.returncode == 0
        assert "typer" in imported
        assert "torch" not in imported
