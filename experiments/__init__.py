"""The studies behind the accuracy figures in the docs."""
