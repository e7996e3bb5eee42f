"""The only numba code: arrays in, arrays out."""
