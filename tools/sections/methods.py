"""The scores on a method's page: beside the published ones, and on the leaderboard."""

import pandas as pd

from sstc_bench.profiles import PROFILES
from sstc_bench.reports.cell import number
from tools.sections import leaderboard
from tools.sections.stored import markdown, quoted, read_table, release, study_of, title

FINE_TUNED = "Those runs fine-tuned BERT-base on larger pools, and chose their model on thousands of dev labels."
USB_NAMES = {"ag_news_small": "ag_news", "imdb": "aclImdb"}
PUBLISHED = [
    ("pgpl-table2", "10 labels", f"The quoted figures are from Table 2 of Yang et al. (ACL 2023). {FINE_TUNED}"),
    (
        "pgpl-table3",
        "At K",
        "The quoted figures are second-hand: Yang et al. (ACL 2023) copied them into their Table 3 from the method's "
        "own paper, which had other encoders, splits and pools.",
    ),
    ("records", "Accuracy", f"The quoted figures are from the MultiMatch poster (EMNLP 2025). {FINE_TUNED}"),
    ("cotraining", "Acc", "The quoted figures are from Chen and Sun's poster, which used other encoders."),
]
"""A study, its column, and where its published figures are from. A method's page shows the first that has some."""
SECOND_HAND = {"jointmatch": f"The quoted figure is a second-hand report of Zou and Caragea (EMNLP 2023). {FINE_TUNED}"}


def _published(method: str) -> tuple[str, pd.DataFrame, str]:
    """Return the study that has both our scores and published ones, its cells, and a note on the published ones."""
    for study, column, source in PUBLISHED:
        cells = read_table(study)
        is_own = (cells.method.str.split(",").str[0] == method) | (study == "cotraining" and method == "cotrain")
        cells = cells[is_own & (cells.column == column)].dropna(subset="published_quoted")
        if len(cells):
            return study, cells, SECOND_HAND.get(method, source)
    cells = read_table("leaderboard").query("method == @method and metric == 'accuracy' and dataset in @USB_NAMES")
    usb = [study_of("usb").published[USB_NAMES[name]].get(method) for name in cells.dataset]
    if not usb or not all(usb):
        return "", cells[:0], ""
    at_ten_labels = [str(dict(row)[study_of("usb").columns[0].name]).split()[0] for row in usb if isinstance(row, dict)]
    cells = cells.assign(published_quoted=[f"{float(each) / 100:.4f}" for each in at_ten_labels])
    return "leaderboard", cells, f"The quoted figures are from USB (Wang et al., NeurIPS 2022). {FINE_TUNED}"


def _beside_published(study: str, cells: pd.DataFrame, source: str) -> str:
    profile = study_of(study).profile
    rows = [["Accuracy %", "Labels per class", "Ours", "Quoted"]]
    for cell in cells.itertuples():
        name = title(cell.dataset) + (f", {cell.method}" if study == "cotraining" else "")
        rows.append([name, cell.labels, number(cell.mean), quoted(cell)])
    frozen = ", whose encoders are frozen" if PROFILES[profile].trained_layers == 0 else ""
    ours = (
        f"Ours are from the study [`{study}`](/results/{study}/table-{profile}.md) in the profile `{profile}`{frozen}."
    )
    return f"{markdown(rows)}\n\n{ours} {source}"


def _on_leaderboard(method: str) -> str:
    rows = [
        [
            "[Leaderboard](/docs/leaderboard.md)",
            "Macro-F1 %",
            "Gain over the baseline [95% interval]",
            "Corpora won / lost",
        ]
    ]
    for profile in leaderboard.PROFILES:
        if method in (means := leaderboard.means(profile)):
            own, cells = leaderboard.standings(profile).loc[method], leaderboard.f1_cells(profile)
            won, lost = cells[cells.method == method][["won", "lost"]].sum()
            gain = "{}{mark} [{}, {}]".format(
                *(number(each, signed=True) for each in (own.gain, own.lowest, own.highest)), mark=own.mark
            )
            rows.append([f"`{profile}`, {len(means)} corpora", number(means[method].mean()), gain, f"{won} / {lost}"])
    return markdown(row[:2] if method == leaderboard.BASELINE else row for row in rows) if rows[1:] else ""


def scores(method: str) -> str:
    study, cells, source = _published(method)
    parts, studies = ([_beside_published(study, cells, source)], [study]) if study else ([], [])
    if ranked := _on_leaderboard(method):
        parts, studies = [*parts, ranked], [*studies, "leaderboard"]
    if not parts:
        return "Neither the papers' studies nor the leaderboard has stored runs of this method."
    legend = "A gain is significant only if it has \\*, and a loss only if it has †. " * ("[95%" in ranked)
    closing = legend + release(*studies)
    return "\n\n".join([*parts, closing.strip()]).strip()
