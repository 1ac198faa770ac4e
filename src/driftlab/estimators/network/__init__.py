"""Oga and Koike's (2023) networks."""
