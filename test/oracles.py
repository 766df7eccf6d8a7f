"""Expected values in plain NumPy, written apart from tilec's own `reference` target."""

import numpy as np

MASKS = {
    "causal": lambda q, k: k <= q,
    "window": lambda q, k: abs(q - k) < 20,
    "empty rows": lambda q, k: (q >= 40) & ((q + k) % 3 == 0),
    "no formula": lambda q, k: np.sin(q * 0.1) > np.cos(k * 0.07),
    "nothing": lambda q, k: q < 0 * k,
}


def normal(*shapes, seed=0):
    generator = np.random.default_rng(seed)
    return [generator.standard_normal(shape, np.float32) for shape in shapes]


def dense_mask(mask, rows, columns):
    return np.ones((rows, columns), bool) if mask is None else mask(*np.indices((rows, columns)))


def attention(q, k, v, mask):
    scores = q.astype(float) @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1])
    weights = np.exp(scores) * mask
    totals = weights.sum(-1, keepdims=True)
    return weights @ v / np.where(totals > 0, totals, 1)


def conv2d(x, w, stride, padding):
    x = np.pad(x.astype(float), [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    (_, height, width, _), (_, down, across, _) = x.shape, w.shape
    return sum(
        x[:, r : height - down + r + 1 : stride, s : width - across + s + 1 : stride] @ w[:, r, s].T
        for r in range(down)
        for s in range(across)
    )
