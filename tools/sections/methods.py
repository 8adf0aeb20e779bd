"""The scores on a method's page: beside the published ones, and on the leaderboard."""

from typing import NamedTuple

from sstc_bench.profiles import PROFILES
from sstc_bench.reports.cell import number
from tools.sections import leaderboard
from tools.sections.stored import markdown, read_table, shown_profile, stored_profiles, study_of, title

FINE_TUNED = "Those runs fine-tuned BERT-base on larger pools, and chose their model on thousands of dev labels."
SECOND_HAND = (
    "The quoted figures are second-hand: Yang et al. (ACL 2023) copied them into their Table 3 from the method's own "
    "paper, which had other encoders, splits and pools."
)
POSTER = (
    "That study has the poster's settings in place of the defaults, and its `bert` is all-MiniLM-L6-v2 alone. "
    "The quoted figures are from Chen and Sun's poster, which used other encoders."
)
SAMPLED = "It uses [samples of the corpora](/docs/datasets.md), so the two columns are not scores on the same texts. "
MARKS = (
    "\\* marks a significant gain and † a significant loss, by a test that is corrected for the number of methods. "
    "The interval is not corrected, so it can exclude zero without a mark."
)
PUBLISHED = [
    ("pgpl-table2", "10 labels", f"The quoted figures are from Table 2 of Yang et al. (ACL 2023). {FINE_TUNED}"),
    ("pgpl-table3", "At K", SECOND_HAND),
    ("records", "Accuracy", f"The quoted figures are from the MultiMatch poster (EMNLP 2025). {FINE_TUNED}"),
    ("cotraining", "Acc", POSTER),
    ("usb", "", f"The quoted figures are from USB (Wang et al., NeurIPS 2022). {FINE_TUNED}"),
]
"""A study, its column, and where its published figures are from. A method's page shows the first that has some."""
OWN_SOURCES = {"jointmatch": f"The quoted figure is a second-hand report of Zou and Caragea (EMNLP 2023). {FINE_TUNED}"}
OUR_COPIES = study_of("pgpl-table2").stand_ins | {"aclImdb": "imdb"}


class Published(NamedTuple):
    dataset: str
    row: str
    labels: str
    accuracy: str


def _published(study: str, column_name: str, method: str) -> list[Published]:
    """Return a study's published figures for a method, on the data sets that we can run."""
    definition, found = study_of(study), []
    column = next(each for each in definition.columns if each.name == column_name or not column_name)
    for dataset in (name for name in definition.published if name != "yahoo_answers"):
        for row in definition.rows:
            if row.method == method and (figure := definition.quoted(dataset, row.name, column.name)):
                labels = str(column.labels or row.labels or definition.labels)
                found.append(Published(OUR_COPIES.get(dataset, dataset), row.name, labels, figure.split()[0]))
    return found


def _ours(study: str, column: str, method: str, figure: Published) -> tuple[str, str]:
    """Return our accuracy and its study. The leaderboard stands in for a study with its budget that was not run."""
    if stored_profiles(study):
        cells = read_table(study, shown_profile(study))
        cells = cells.query("dataset == @figure.dataset and method == @figure.row and column == @column")
    else:
        study, cells = "leaderboard", read_table("leaderboard").query("metric == 'accuracy' and method == @method")
        cells = cells.query("dataset == @figure.dataset and labels == @figure.labels")
    return (number(cells["mean"].item()), study) if len(cells) else ("not run", "")


def _beside_published(method: str) -> str:
    candidates = ((*entry, _published(entry[0], entry[1], method)) for entry in PUBLISHED)
    if not (first := next((each for each in candidates if each[-1]), None)):
        return ""
    study, column, source, figures = first
    budget = "Labelled share" if figures[0].labels.endswith("%") else "Labels per class"
    rows, said = [["Accuracy %", budget, "Ours", "Quoted"]], ""
    for figure in figures:
        ours, origin = _ours(study, column, method, figure)
        name = title(figure.dataset) + (f", {figure.row}" if study == "cotraining" else "")
        rows.append([name, figure.labels, ours, figure.accuracy])
        if origin:
            profile = shown_profile(origin)
            frozen = ", whose encoders are frozen" if PROFILES[profile].trained_layers == 0 else ""
            link = f"[`{origin}`](/results/{origin}/table-{profile}.md)"
            said = f"Ours are from the study {link} in the profile `{profile}`{frozen}. "
            said += SAMPLED if origin != "cotraining" else ""
    return f"{markdown(rows)}\n\n{said}{OWN_SOURCES.get(method, source)}"


def _on_leaderboard(method: str) -> str:
    rows = [
        [
            "[Leaderboard](/docs/leaderboard.md)",
            "Macro-F1 %",
            "Gain over the baseline [95% interval]",
            "Corpora with a significant gain / loss",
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
    ranked = _on_leaderboard(method)
    legend = MARKS * ("[95%" in ranked)
    parts = filter(None, [_beside_published(method), ranked, legend])
    return "\n\n".join(parts) or "Neither the papers' studies nor the leaderboard has stored runs of this method."
