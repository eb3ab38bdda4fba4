"""The Metropolis sampler, importance sampling and their diagnostics."""
