"""What a study's processes tell each other, and the keys that name it."""
