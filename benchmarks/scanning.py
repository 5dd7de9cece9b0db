"""Scanning a log: beside MiniRocket on the same windows, and in the memory of a day's log."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

import metricdtw as md
from benchmarks.tools import in_new_process, seconds, share
from experiments.timelines import N_TRAINING_SUBJECTS, read_activities
from metricdtw._cli import main
from metricdtw._estimators.timeline.windows import cut, step_centres

RATE = 50
LOG_HOURS = 0.15, 24


def figures() -> Iterator[str]:
    if "METRICDTW_ARCHIVE" not in os.environ:
        sys.exit("Set METRICDTW_ARCHIVE to a folder that holds recordings/activities/.")
    logs = read_activities(Path(os.environ["METRICDTW_ARCHIVE"]))
    train, test = logs.parts[0][:N_TRAINING_SUBJECTS], logs.parts[0][N_TRAINING_SUBJECTS]
    model = md.TimelineClassifier(background=logs.background)
    start = time.perf_counter()
    model.fit([one.values for one in train], [one.labels for one in train])
    yield f"Fitting on {len(train)} logs of activities: {time.perf_counter() - start:.3g} s"
    yield against_minirocket(model, test.values, test.labels)
    yield streamed(model, test.values)
    yield from long_logs(model, test.values)


def against_minirocket(model: md.TimelineClassifier, log: np.ndarray, labels: np.ndarray) -> str:
    from aeon.transformations.collection.convolution_based import MiniRocket

    centres = step_centres(0, -(-len(labels) // model.step_), model.step_, len(labels))
    windows = cut(log, centres, model.length_).astype(np.float32, order="C")
    rocket = make_pipeline(MiniRocket(random_state=0), RidgeClassifier())
    rocket.fit(windows[::10], labels[centres[::10]])
    model.events(log[:, : 2 * model.length_])
    ours, theirs = seconds(lambda: model.events(log)), seconds(lambda: rocket.predict(windows))
    title = (
        f"Scanning {len(windows)} windows of {len(log)} x {model.length_}, "
        f"at {len(labels) / RATE / ours:.0f} times real time, against MiniRocket"
    )
    return share(title, ours, theirs)


def streamed(model: md.TimelineClassifier, log: np.ndarray) -> str:
    stream, parts, delays, n_pushed = model.stream(), [], [], 0
    cuts = np.sort(np.random.default_rng(0).integers(log.shape[1], size=log.shape[1] // RATE))
    for chunk in np.split(log, cuts, axis=1):
        parts.append(stream.push(chunk))
        n_pushed += chunk.shape[1]
        delays += ((n_pushed - parts[-1]["stop"]) / RATE).tolist()
    found, whole = pd.concat([*parts, stream.close()], ignore_index=True), model.events(log)
    is_same = found.drop(columns="probability").equals(whole.drop(columns="probability"))
    gap = (found["probability"] - whole["probability"]).abs().max()
    return (
        f"A stream in {len(parts)} random chunks: {'the same' if is_same else 'OTHER'} events, "
        f"with probabilities within {gap:.1g}, a median of {np.median(delays):.0f} s after they end"
    )


def long_logs(model: md.TimelineClassifier, log: np.ndarray) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        md.save_model(model, folder / "model.mdtw")
        for hours in LOG_HOURS:
            _write_repeated(log, round(hours * 3600 * RATE), folder / "log.csv")
            taken, memory = in_new_process(_scan, folder)
            yield (
                f"`scan --plot` on {hours:g} h of {len(log)} channels at {RATE} Hz, with a step of "
                f"{model.step_}: {memory:.2f} GB, {taken:.0f} s of processor time"
            )
        yield f"The model file: {(folder / 'model.mdtw').stat().st_size / 1e6:.0f} MB"


def _write_repeated(log: np.ndarray, n_samples: int, path: Path) -> None:
    rows = [",".join(map(str, row)) for row in log.T.tolist()]
    with path.open("w") as file:
        file.write(",".join(["time", *(f"x{channel}" for channel in range(len(log)))]) + "\n")
        file.writelines(f"{i / RATE},{rows[i % len(rows)]}\n" for i in range(n_samples))


def _scan(folder: Path) -> float:
    os.chdir(folder)
    try:
        main(["scan", "model.mdtw", "log.csv", "-o", "events.csv", "--plot", "a.png", "--jobs=1"])
    except SystemExit as ending:
        if ending.code:
            raise
    return time.process_time()
