import numpy as np

import rangeholder as rh

A = 1 / (1 + np.add.outer(np.arange(3000), np.arange(2000)))
U, S, Vh = f = rh.svd(A, tol=1e-3)
print(f)
assert np.linalg.norm(A - (U * S) @ Vh) <= 1e-3 * np.linalg.norm(A)
