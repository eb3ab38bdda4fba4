"""The analysis of one series of measurements, in which rival explanations are judged together."""
