"""Second moments of a series: correlations, spectra and wavelet variances."""
