"""Learning the metric from path sums. This layer knows nothing of how paths are found."""
