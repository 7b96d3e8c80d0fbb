"""The sampler's inner loops in numba, for work that is long enough to repay loading it.

The numpy modules beside this package do the same statistics. Both are needed: loading numba takes longer than a small
plan's whole imputation, and compiled code needs loops over single values, which Python alone would run a hundred times
slower. The rules that decide each step are shared, in `newton`, and the tests hold the two to the same results.
"""
