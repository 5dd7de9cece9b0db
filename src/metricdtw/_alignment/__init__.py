"""Aligning pairs, blocks of pairs and whole collections, and searching for neighbours."""
