"""The tables and plots of docs/accuracy.md and docs/paper.md."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from experiments import plan
from experiments.plan import metric_method
from metricdtw import plots
from metricdtw.evaluation import Duel, MethodComparison, compare
from metricdtw.evaluation._studies.significance import wilcoxon
from metricdtw.plots._duels import p_text
from metricdtw.plots._rankings import ranks_size

UNLEARNED = metric_method("hog1d", "hog1d", learned=False)
FORETOLD = {
    "window": [("dtw-window", "euclidean", "loo"), ("dtw-window", "euclidean", "nested")],
    "metricdtw": [("metricdtw", "dtw-window", "nested"), ("metricdtw", "dtw-tuned", "nested")],
    "tuned": [(plan.TUNED, "dtw-window", "nested"), (plan.TUNED, "dtw-tuned", "nested")],
    "multiview": [("multiview", "dtw-tuned", "nested")],
}
RANKED = (*plan.BASELINES, "metricdtw", plan.TUNED, "multiview")
_PANEL = 5.0  # Inches.


def learning(scoring: str, aligning: str, n_clusters: int = 5) -> tuple[str, str]:
    """A learned variant, and the same with nothing learned."""
    learned = metric_method(scoring, aligning, learned=True, n_clusters=n_clusters)
    return learned, metric_method(scoring, aligning, learned=False)


DUELS = {
    "learning": [learning(name, name) for name in plan.DESCRIPTORS],
    "scored by derivative": [learning("derivative", name) for name in plan.DESCRIPTORS],
    "clusters": [learning("derivative", "derivative", k) for k in plan.CLUSTER_COUNTS],
    "checks": [
        (method, learning(name, name)[1])
        for name in plan.DESCRIPTORS
        for method in plan.checks_of(name)
    ],
    "against dtw": [("metricdtw", "dtw"), (UNLEARNED, "dtw")],
    "against strong baselines": [("metricdtw", "dtw-window"), ("metricdtw", "dtw-tuned")],
    "extensions": [(method, "metricdtw") for method in plan.EXTENSIONS],
    "tuned": [(plan.TUNED, other) for other in ("metricdtw", "dtw-tuned", plan.TUNED_UNLEARNED)],
    "soft": [(plan.SOFT, "metricdtw"), (plan.SOFT, UNLEARNED), *plan.SOFT_REALIGNED],
    "baselines": [("dtw-window", "euclidean"), ("dtw-tuned", "dtw-window")],
    "multiview": [("multiview", "dtw-tuned"), ("multiview", "metricdtw")],
}


def duels(runs: pd.DataFrame) -> Iterator[str]:
    for title, pairs in DUELS.items():
        yield f"\n{title}"
        yield from (_duel_text(_duel(runs, *pair)) for pair in pairs)
    yield "\ntuned, outside its design"
    unseen = runs[~runs["dataset"].isin(plan.DATASETS["design"])]
    yield from (_duel_text(_duel(unseen, *pair)) for pair in DUELS["tuned"])
    yield "\nforetold"
    for choice in (choice for choices in FORETOLD.values() for choice in choices):
        result = compare(runs, methods=choice[:2]).sharpshooter(*choice)
        yield f"  {choice}\n    {result.counts}\n    {result.accuracy}"


def alignment(errors: pd.DataFrame) -> Iterator[str]:
    yield f"\nalignment error\n{errors.agg(['mean', 'median']).round(2)}"
    for first, second in combinations(errors.columns, 2):
        gaps = errors[second] - errors[first]
        yield f"  {second} beats {first} on {(gaps < 0).sum()}, p {p_text(wilcoxon(gaps))}"


def collapses(runs: pd.DataFrame, counts: pd.DataFrame) -> Iterator[str]:
    yield "\nweights in use"
    for name in plan.DESCRIPTORS:
        gains = 100 * _duel(runs, *learning(name, name)).differences[counts.index]
        few = counts[name] <= 2
        yield (
            f"  {name}: median {counts[name].median():g}, mean gain {gains.mean():+.2f}; "
            f"two or fewer on {list(counts.index[few])}, {gains[few].mean():+.2f}; "
            f"on the rest {gains[~few].mean():+.2f}, p {p_text(wilcoxon(gains[~few]))}"
        )


def ranks(runs: pd.DataFrame, published: Path | None) -> Iterator[str]:
    ranking = _ranking(runs, published)
    unseen = ranking.accuracy.drop(plan.DATASETS["design"], errors="ignore")
    summary = ranking.summary.assign(outside_design=unseen.mean()).drop(columns="seconds")
    yield f"\nranks on {len(ranking.accuracy)}, {len(unseen)} of them unseen\n{summary.round(4)}"
    yield ranking.pairs[(ranking.pairs == "multiview").any(axis=1)].to_string()
    table = runs.pivot(index="dataset", columns="method", values="accuracy")
    for group in "level", "multichannel":
        part = table.loc[plan.DATASETS[group]].dropna(axis=1)
        yield f"\n{group}\n{pd.concat([part, part.agg(['mean'])]).round(4)}"


def draw(runs: pd.DataFrame, published: Path | None, folder: Path) -> None:
    for name, choices in FORETOLD.items():
        figure = Figure((_PANEL * len(choices), _PANEL), layout="constrained")
        for ax, choice in zip(
            figure.subplots(1, len(choices), squeeze=False)[0], choices, strict=True
        ):
            plots.sharpshooter(compare(runs, methods=choice[:2]).sharpshooter(*choice), ax)
        figure.savefig(folder / f"sharpshooter-{name}.png")

    figure = Figure((2 * _PANEL, 2 * _PANEL), layout="constrained")
    pairs = *DUELS["learning"], ("metricdtw", "dtw")
    for ax, pair in zip(figure.subplots(2, 2).flat, pairs, strict=True):
        plots.accuracy_scatter(_duel(runs, *pair), ax)
    figure.savefig(folder / "learning.png")

    figure = Figure((8, 7), layout="constrained")
    for ax, title in zip(
        figure.subplots(2, height_ratios=[2, 1]), ("clusters", "extensions"), strict=True
    ):
        plots.gain_boxes([_duel(runs, *pair) for pair in DUELS[title]], ax)
    figure.savefig(folder / "gains.png")

    ranking = _ranking(runs, published)
    figure = Figure(ranks_size(ranking), layout="constrained")
    plots.critical_difference(ranking, figure.subplots())
    figure.savefig(folder / "ranks.png", dpi=130)


def _duel(runs: pd.DataFrame, challenger: str, baseline: str) -> Duel:
    return compare(runs, methods=[challenger, baseline]).duel(challenger, baseline)


def _duel_text(duel: Duel) -> str:
    means, gains = duel.accuracy.mean(), 100 * duel.differences
    return (
        f"  {duel.challenger} {means.iloc[0]:.4f} against {duel.baseline} "
        f"{means.iloc[1]:.4f}: {duel.wins}/{duel.draws}/{duel.losses}, "
        f"gain {gains.mean():+.2f}, median {gains.median():+.2f}, p {p_text(duel.p_value)}"
    )


def _ranking(runs: pd.DataFrame, published: Path | None) -> MethodComparison:
    return compare(runs[runs["method"].isin(RANKED)], published=published)
