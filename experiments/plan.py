"""Which methods the studies run, and on what."""

import tomllib
from pathlib import Path

DATASETS = tomllib.loads(Path(__file__).with_name("datasets.toml").read_text())

DESCRIPTORS = "raw", "hog1d", "derivative"
CLUSTER_COUNTS = 5, 10, 15, 20, 25, 30

BASELINES = "euclidean", "dtw", "dtw-window", "dtw-tuned"
SHAPE_DTW = "descriptor-dtw:descriptor=raw,cost=euclidean"
EXTENSIONS = "metricdtw:form=diagonal", "metricdtw:form=full", "metricdtw:realign=1"
TUNED, TUNED_UNLEARNED = "metricdtw-tuned", "metricdtw-tuned:form=identity"
SOFT = "metricdtw:loss=soft"
# Each with re-aligning, and without.
SOFT_REALIGNED = (f"{SOFT},realign=1", SOFT), (f"{TUNED}:realign=1", TUNED)
UNNORMALISED = "dtw:normalize=false"
# What is varied, to see whether a choice of ours hides a gain from learning.
CHECKS = *(f"mu={mu}" for mu in (0.1, 0.3, 0.5, 0.7, 0.9)), "random_state=1", "random_state=2"
EXTENDED_DATASETS = 40  # The cheapest so many.
# Only these get the nested cross-validation that a sharpshooter plot needs.
EXPECTED = (*BASELINES, "metricdtw", TUNED, "multiview")


def metric_method(scoring: str, aligning: str, *, learned: bool, n_clusters: int = 5) -> str:
    """The shortest text for a variant of metricDTW."""
    settings = {
        f"descriptor={scoring}": scoring != "hog1d",
        f"align_descriptor={aligning}": aligning != scoring,
        f"n_clusters={n_clusters}": n_clusters != 5,
        "form=identity": not learned,
    }
    return ("metricdtw:" + ",".join(text for text, said in settings.items() if said)).rstrip(":")


def aligned_by(aligning: str) -> list[str]:
    """The paper's variants that share one alignment."""
    methods = [
        metric_method(scoring, aligning, learned=learned)
        for scoring in dict.fromkeys([aligning, "derivative"])
        for learned in (True, False)
    ]
    counts = CLUSTER_COUNTS[1:] if aligning == "derivative" else ()
    return methods + [metric_method(aligning, aligning, learned=True, n_clusters=k) for k in counts]


def checks_of(descriptor: str) -> list[str]:
    return [f"metricdtw:descriptor={descriptor},{setting}" for setting in CHECKS]


ON_THE_CHEAPEST = (
    *EXTENSIONS,
    SOFT,
    *(realigned for realigned, _ in SOFT_REALIGNED),
    *(method for name in DESCRIPTORS for method in checks_of(name)),
)
ON_SENSOR_DATA = UNNORMALISED, TUNED, "multiview"
ON_EVERY_DATASET = (
    *BASELINES,
    SHAPE_DTW,
    *(method for aligning in DESCRIPTORS for method in aligned_by(aligning)),
    TUNED,
    TUNED_UNLEARNED,
    "multiview",
)
