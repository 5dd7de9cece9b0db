"""Nearest-neighbour classification of time series under a learned DTW distance."""
