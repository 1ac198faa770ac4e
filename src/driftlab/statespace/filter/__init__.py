"""The compiled Gaussian filter. `gaussian.py` joins these files, and sets the state's sizes."""
