import numpy as np

import rangeholder as rh

x = np.linspace(0, 1, 3000)
A = 1 / (1 + 100 * np.subtract.outer(x, x[:2000]) ** 2)
f = rh.svd(A, tol=1e-3)
U, S, Vh = f
print(f)
print(f"true error {np.linalg.norm(A - (U * S) @ Vh) / np.linalg.norm(A):.2g}")
