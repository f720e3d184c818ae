"""`compare`: runs side by side, as a table and as a page."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from scenessl.core.errors import expect
from scenessl.exporting.comparison import Comparison, comparison_page, score_cell
from scenessl.runtime.files import PathLike, Paths, as_list
from scenessl.runtime.ledger import Ledger
from scenessl.runtime.progress import log
from scenessl.training.config import HOUSEKEEPING
from scenessl.training.records import Record, read_record


def compare(
    runs: Paths, output: PathLike = "comparison.html", store: PathLike | None = None, labels: PathLike | None = None
) -> dict[str, Any]:
    """Put runs side by side: a table, and a page of their curves, their scores for each film and their nearest shots.

    Args:
        runs: RUN folders, finished or not. Differences are taken from the first.
        output: The page, or a folder for it.
        store: The store to score the encoders on. By default the one that they were trained from.
        labels: Scene labels for that store. By default those that the runs were given.
    """
    folders = {Path(run).resolve(): run for run in as_list(runs)}
    expect(folders, "name at least one RUN folder")
    records = {name: read_record(run) for name, run in zip(_short_names(list(folders)), folders.values())}
    page = Path(output)
    if page.suffix.lower() not in (".html", ".htm"):
        page /= "comparison.html"

    comparison = Comparison(list(records))
    _add_settings(comparison, records)
    _add_progress(comparison, records)
    scored = _add_encoders(comparison, records, store, labels)
    _add_recorded_scores(comparison, {run: record for run, record in records.items() if run not in scored})
    _add_means(comparison)
    _add_summaries(comparison, records)
    _add_cautions(comparison, records)
    for note in comparison.notes:
        log.warning("%s", note)
    Ledger(page.parent).write(page, comparison_page(comparison))
    columns = {run: {row: cells.get(run) for row, cells in comparison.table.items()} for run in records}
    return {"runs": columns, "notes": comparison.notes, "page": str(page)}


def _short_names(folders: list[Path]) -> list[str]:
    """The fewest last parts of their paths that tell the folders apart."""
    depth = 1
    while len({folder.parts[-depth:] for folder in folders}) < len(folders):
        depth += 1
    return ["/".join(folder.parts[1:][-depth:]) for folder in folders]


def _by_row(columns: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = defaultdict(dict)
    for run, column in columns.items():
        for row, value in column.items():
            rows[row][run] = value
    return dict(rows)


def _differ(values: list[Any]) -> bool:
    return any(value != values[0] for value in values)


def _add_settings(comparison: Comparison, records: dict[str, Record]) -> None:
    """Only those in which the runs differ, which includes a plugin's that the other runs do not have."""
    settings = {run: record.settings for run, record in records.items() if record.settings}
    for name, by_run in _by_row(settings).items():
        if name not in HOUSEKEEPING and _differ([of_run.get(name) for of_run in settings.values()]):
            comparison.table[name] = by_run


def _add_progress(comparison: Comparison, records: dict[str, Record]) -> None:
    last_lines = {run: record.log[-1] for run, record in records.items() if record.log}
    # Selectors and BatchNorm see one process's share of a batch, so the number of processes is part of the method.
    processes = {run: line.get("world_size") for run, line in last_lines.items()}
    if _differ(list(processes.values())):
        comparison.table["processes"] = processes
    if last_lines:
        comparison.table["steps taken"] = {run: line["step"] for run, line in last_lines.items()}
        comparison.table["last loss"] = {run: line.get("loss") for run, line in last_lines.items()}
    comparison.curves = _by_row({run: record.curves() for run, record in records.items()})


def _first_place(name: str, records: Iterable[Record]) -> Path | None:
    places = [record.place_of(name) for record in records]
    return next((place for place in places if place), None)


def _add_encoders(
    comparison: Comparison, records: dict[str, Record], store: PathLike | None, labels: PathLike | None
) -> set[str]:
    """Returns the runs whose encoders could be scored."""
    encoders = {run: record for run, record in records.items() if record.has_encoder}
    if not encoders:
        expect(not store and not labels, "a store and labels serve to score encoders, and none of these RUNs has one")
        return set()
    store = store or _first_place("store", encoders.values())
    if not store:
        comparison.notes.append("The runs' store was not found, so there are no nearest shots. --store names it.")
        return set()
    of_this_store = [record for record in encoders.values() if record.place_of("store") == Path(store).resolve()]
    labels = labels or _first_place("labels", of_this_store)

    from scenessl.commands.compare_encoders import score_encoders

    score_encoders(comparison, encoders, Path(store), labels)
    return set(encoders)


def _add_recorded_scores(comparison: Comparison, records: dict[str, Record]) -> None:
    """Different shots of one film are kept apart, so that no gain is taken between them."""
    for run, record in records.items():
        held_out = record.held_out_shots()
        for film, figures in record.film_figures().items():
            shots = held_out.get(film)
            name = f"{film}, shots {shots[0]} to {shots[-1]}" if shots else film
            for figure, value in figures.items():
                comparison.add_score(figure, name, run, (value, None))


def _add_means(comparison: Comparison) -> None:
    """Films differ far more than runs do, so a difference between runs is taken film by film."""
    from scenessl.metrics.intervals import mean_estimate

    for figure, by_film in comparison.scores.items():
        by_run = _by_row(by_film)
        means = {run: mean_estimate([value for value, _ in films.values()]) for run, films in by_run.items()}
        comparison.means[figure] = dict(means)
        comparison.table[figure] = {run: score_cell(mean) for run, mean in means.items()}
        first, *others = [run for run in comparison.runs if run in by_run]
        for run in others:
            gains = [by_run[run][film][0] - by_run[first][film][0] for film in by_run[run] if film in by_run[first]]
            if gains:
                comparison.table.setdefault(f"{figure}, gain on {first}", {})[run] = score_cell(mean_estimate(gains))


def _add_summaries(comparison: Comparison, records: dict[str, Record]) -> None:
    for name, by_run in _by_row({run: record.figures() for run, record in records.items()}).items():
        moment, _, figure = name.partition(".")
        is_shown = moment in ("end", "kept") and set(by_run) <= set(comparison.means.get(figure, {}))
        if not is_shown:
            comparison.table.setdefault(name, by_run)


def _add_cautions(comparison: Comparison, records: dict[str, Record]) -> None:
    if _differ([record.judged_on() for record in records.values() if record.judged_on()]):
        comparison.notes.append("The runs held out different data, so their own figures and curves do not compare.")
    for run, record in records.items():
        if record.summary.get("warning"):
            comparison.notes.append(f"{run}: {record.summary['warning']}")
        if record.origin and record.log and record.origin["steps"] != record.log[-1]["step"]:
            comparison.notes.append(f"{run}: has not ended, and its encoder is that of step {record.origin['steps']}")
