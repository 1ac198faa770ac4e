"""The exact filter of one coordinate, which keeps the law of the state on a grid."""
