"""Finds missing skills, missed phrasings and bursts in an assistant's queries."""
