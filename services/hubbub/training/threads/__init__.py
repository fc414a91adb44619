"""Trains and scores the threader's models."""
