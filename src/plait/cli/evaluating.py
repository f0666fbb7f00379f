"""`plait eval` and `tune`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

import plait
from plait.cli.display import counted, inert, note, one_line, show_json, show_table
from plait.cli.options import db_option, existing_collection

if TYPE_CHECKING:
    from plait.evaluation.measuring import Evaluation
    from plait.evaluation.trial import Setting
    from plait.evaluation.tuning import Tuning
    from plait.evaluation.uncertainty import Difference, Estimate

METRIC_NAMES = {"ndcg": "nDCG", "mrr": "MRR", "recall": "recall"}
CHANGES_SHOWN, QUERY_WIDTH, BAR_WIDTH = 3, 60, 24


def dataset_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.argument("dataset", type=click.Path(exists=True, path_type=Path)),
        click.argument("judgments", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False),
        click.option("-k", type=int, default=10, show_default=True, help="How many results count."),
        click.option("--by", metavar="FIELD", help="The judgments name this field's values, as of `file`, not ids."),
        click.option("--using", metavar="NAME", help="Which of several named vectors to search."),
        click.option("--keep", type=Path, metavar="DIR", help="Keep the indexed corpus here, for the next run."),
        click.option("--embedder", metavar="MODEL", default="default", help="The model that embeds the corpus."),
        click.option("--no-embed", is_flag=True, help="Index the corpus for keywords alone."),
        click.option("--json", "as_json", is_flag=True, help="Print the whole report as one JSON object."),
        db_option,
        click.option("-c", "--collection", "name", metavar="NAME", help="Search this, even if there is a corpus."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def _searches_corpus(dataset: Path, name: str | None) -> bool:
    from plait.evaluation.datasets import corpus_of

    names_db = click.get_current_context().get_parameter_source("db") is ParameterSource.COMMANDLINE
    return name is None and not names_db and bool(corpus_of(dataset))


@contextmanager
def _searched(dataset: Path, db: Path, name: str | None) -> Iterator[plait.Collection | None]:
    """None for the dataset's own corpus."""
    if _searches_corpus(dataset, name):
        yield None
    else:
        with existing_collection(db, name) as collection:
            yield collection


def _report(make: Callable[..., Any], show: Callable[[Any], None], options: dict[str, Any]) -> None:
    dataset, as_json = options.pop("dataset"), options.pop("as_json")
    if options.pop("no_embed"):
        options["embedder"] = None
    with _searched(dataset, options.pop("db"), options.pop("name")) as collection:
        report = make(dataset, collection, **options)
    for remark in report.notes:
        note(remark)
    (show_json if as_json else show)(report)


@click.command("eval")
@click.option("--alpha", type=float, help="The weight of meaning in each fusion.  [default: the collection's]")
@click.option("--runs", type=Path, metavar="DIR", help="Write a TREC run file for each method here.")
@dataset_options
def evaluate(**options: Any) -> None:
    """Measure keyword, vector and hybrid search.

    DATASET is a BEIR folder, a file of queries followed by one of JUDGMENTS, or one file with
    the columns query, doc-id and perhaps score.
    """
    _report(plait.evaluate, _show_evaluation, options)


@click.command()
@click.option("--folds", type=int, default=5, show_default=True, help="Of the cross-validation.")
@click.option("--save", is_flag=True, help="Make the choice the collection's default.")
@dataset_options
def tune(**options: Any) -> None:
    """Choose alpha, fusion and field weights.

    DATASET and JUDGMENTS are as for `plait eval`.
    """
    is_temporary = options["keep"] is None and _searches_corpus(options["dataset"], options["name"])
    _report(plait.tune, lambda report: _show_tuning(report, "--keep DIR --save" if is_temporary else "--save"), options)


def _metric(name: str) -> str:
    kind, _, depth = name.partition("@")
    return f"{METRIC_NAMES[kind]}@{depth}"


def _queries(count: int) -> str:
    return "1 query" if count == 1 else f"{count:,} queries"


def _with_margin(value: Estimate) -> str:
    return f"{value.mean:.3f} ±{(value.high - value.low) / 2:.3f}"


def _gain(gain: Difference) -> str:
    verdict = "more than noise" if gain.significant else "within noise"
    chance = "p < 0.001" if gain.p < 0.001 else f"p = {gain.p:.3f}"
    return f"{gain.mean:+.3f} ({gain.low:+.3f} to {gain.high:+.3f}, {chance}), {verdict}"


def _show_evaluation(report: Evaluation) -> None:
    metrics = list(map(_metric, report.methods["keyword"].metrics))
    rows = [
        (name + " *" * (name == report.default), *map(_with_margin, method.metrics.values()))
        for name, method in report.methods.items()
    ]
    show_table(("method", *metrics), rows, f"{_queries(report.queries)}, with 95% confidence intervals")
    click.echo(f"* is the collection's default.{f' The fusions have alpha {report.alpha:g}.' * bool(report.against)}")
    for side, comparison in report.against.items():
        click.secho(f"\n{report.default} against {side}: {metrics[0]} {_gain(comparison.gain)}", bold=True)
        for label, count, changes in (
            ("better", comparison.gain.wins, comparison.best),
            ("worse", comparison.gain.losses, comparison.worst),
        ):
            click.echo(f"  {label} on {_queries(count)}{', most of all:' * bool(count)}")
            for change in changes[:CHANGES_SHOWN]:
                query = change.text if change.id == change.text else f"[{change.id}] {change.text}"
                click.echo(f"    {change.alone:.2f} to {change.hybrid:.2f}  {one_line(query, QUERY_WIDTH)}")


def _setting(setting: Setting, is_hybrid: bool) -> str:
    blend = [f"alpha {setting.alpha:g}", f"fusion {setting.fusion}"] * is_hybrid
    return inert(", ".join(blend + [f"{name}^{weight:g}" for name, weight in setting.weights.items()]))


def _show_curves(report: Tuning) -> None:
    drawn = report.curves[report.chosen.fusion]
    low, high = min(drawn.values()), max(drawn.values())
    rows = []
    for alpha, value in drawn.items():
        bar = "█" * (1 + round((BAR_WIDTH - 1) * (value - low) / (high - low or 1)))
        figures = (f"{curve[alpha]:.3f}" for curve in report.curves.values())
        rows.append((f"{alpha:.1f} {bar}{' *' * (alpha == report.chosen.alpha)}", *figures))
    title = f"{_metric(report.metric)} of {_queries(report.queries)}, with the current field weights"
    show_table((f"alpha, drawn for {report.chosen.fusion}", *report.curves), rows, title)


def _show_tuning(report: Tuning, saving: str) -> None:
    if report.curves:
        _show_curves(report)
    click.echo(f"current   {_setting(report.current, bool(report.curves))}")
    click.echo(f"chosen    {_setting(report.chosen, bool(report.curves))}")
    scores = f"{_metric(report.metric)} {report.before.mean:.3f} to {report.held_out.mean:.3f}"
    click.echo(f"held out  {scores}, over {counted(report.folds, 'fold')}")
    click.echo(f"gain      {_gain(report.gain)}")
    if report.saved:
        advice = "Saved as the collection's default" + ("." if report.better else ", though no gain is proven.")
    elif report.better:
        advice = f"Worth keeping: {saving} stores it."
    else:
        advice = "No gain is proven; leave things as they are."
    click.secho(advice, bold=True)
