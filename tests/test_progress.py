"""Progress in a log file, with a clock that the test moves."""

import time
from types import SimpleNamespace

from sstc_bench.cli.console import _lines
from sstc_bench.runs.cluster import _forwarder


def test_workers_long_activities_get_lines_among_their_short_ones(monkeypatch, capsys):
    with _lines() as show:
        workers = [SimpleNamespace(name=name, log_event=lambda _, event: show(*event)) for name in (0, 1)]
        reports = list(map(_forwarder, workers))
        for step in range(1, 201):
            monkeypatch.setattr(time, "monotonic", lambda step=step: step / 2)
            for report in reports:
                report("Encoding", 0, 8)
                report("Encoding", 8, 8)
                report("Training", step, 200)
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 4  # one in every 30 of the 100 seconds, from the sixth on
    assert "Training (worker 0): 13 of 200" in lines[0]


def test_encoding_within_a_training_step_does_not_count_in_the_time_left(monkeypatch, capsys):
    reports = [(0, "Training", 1), (0, "Encoding", 0), (100, "Encoding", 50)]
    reports += [(99 + step, "Training", step) for step in range(2, 10)]
    with _lines() as show:
        for second, activity, done in reports:
            monkeypatch.setattr(time, "monotonic", lambda second=second: second)
            show(activity, done, 50)
    assert capsys.readouterr().err == "Training: 8 of 50, about 42 s left\n"
