"""Arrays in, arrays out. Nothing here imports the rest of labelweave.

NumPy's and SciPy's wheels each carry a BLAS with its own threads, and alternating between the
two stalls each call for milliseconds. A hot loop must keep to one of them.
"""
