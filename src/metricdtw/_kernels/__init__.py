"""The compiled inner loops, and the only code that uses Numba.

Sixteen pairs of series are aligned at once, one in each lane of a vector. In a pair's table, `i`
runs over the query `x` and numbers the columns; `j` runs over the candidate `y` and numbers the
rows. Kernels allocate nothing and check no index: `structures` makes buffers of the right size.
"""
