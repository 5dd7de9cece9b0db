"""Files in and out: datasets and models."""
