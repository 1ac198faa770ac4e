"""A fit as text, curves, figures and a page."""
