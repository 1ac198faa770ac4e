"""Fitting the parameters of a formula that the user gives."""
