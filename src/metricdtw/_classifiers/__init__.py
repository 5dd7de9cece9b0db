"""The scikit-learn classifiers: thin layers over alignment and learning."""
