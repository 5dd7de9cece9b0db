"""Run every study behind the docs, then write docs/results and the plots, and print the tables."""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from experiments import findings, studies

DOCS = Path(__file__).parent.parent / "docs"
ACCURACY = DOCS / "results" / "accuracy.csv"
ALIGNMENT = DOCS / "results" / "alignment-error.csv"
WEIGHTS = DOCS / "results" / "weights-in-use.csv"


def main(
    archive: Annotated[
        Path | None,
        typer.Argument(help="Holds ucr/ and uea/. Without it, the kept results are used."),
    ] = None,
    folder: Annotated[Path, typer.Option(help="Where finished runs are stored.")] = Path("study"),
    published: Annotated[
        Path | None, typer.Option(help="A CSV of other classifiers' accuracies, to rank with ours.")
    ] = None,
) -> None:
    if archive is not None:
        studies.accuracies(archive, folder).to_csv(ACCURACY, index=False)
        studies.alignment_errors(archive).to_csv(ALIGNMENT)
        studies.weights_in_use(archive).to_csv(WEIGHTS)
    runs = pd.read_csv(ACCURACY)
    print(
        *findings.duels(runs),
        *findings.alignment(pd.read_csv(ALIGNMENT, index_col="dataset")),
        *findings.collapses(runs, pd.read_csv(WEIGHTS, index_col="dataset")),
        *findings.ranks(runs, published),
        sep="\n",
    )
    findings.draw(runs, published, DOCS / "images")


if __name__ == "__main__":
    typer.run(main)
