"""Arrays in, arrays out. Nothing here imports the rest of labelweave.

Hot loops call NumPy's linear algebra only. SciPy's wheels carry a second BLAS with its own
threads, and alternating between the two stalls each call for milliseconds.
"""
