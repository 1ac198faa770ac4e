"""The layout of the state, here for its simplest case. Each compiled filter has its own values."""

# The state lists D positions, their velocities at order 2, and then, each if it is needed: the mean
# position during an exposure, the noise with memory, and the track's centre.
D = 1
MOVING = 1  # positions and velocities
N = 1  # all entries
DRIVEN = 0  # the first entry on which the drift and the diffusion act
EXPOSURE = MEMORY = CENTRE = 0  # where each starts, or 0 if it is absent
INPUTS = 1  # of a field: what moves, then the covariates
D_PAIRS = 1  # the entries in a triangle of a D × D matrix
