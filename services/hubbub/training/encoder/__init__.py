"""Adapts the sentence encoder to one assistant's queries."""
