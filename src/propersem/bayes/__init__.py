"""Posterior distributions: priors, the no-U-turn sampler, and Gibbs-then-fit."""
