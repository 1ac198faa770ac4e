"""Finding the equation of a drift: a few terms of a library, chosen by their evidence."""
