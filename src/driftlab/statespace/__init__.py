"""Likelihoods of a hidden state: filters, scoring, priors and their evidence."""
