"""What a model is: formulas, fields, dynamics and measurements."""
