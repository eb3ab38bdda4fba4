"""Second moments that several packages share: autocovariances, fractional noise, wavelets, and filling gaps."""
