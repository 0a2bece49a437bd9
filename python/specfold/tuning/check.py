"""Compares a candidate's output with the reference."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Room for sums taken in another order, by the bytes of a real number.
_DEFAULT_RTOL = {2: 1e-2, 4: 1e-4, 8: 1e-9}


def difference(
    got: NDArray[Any], expected: NDArray[Any], rtol: float | None, atol: float | None
) -> str | None:
    """Nothing when the two agree. Integers must be equal unless a tolerance is given."""
    if got.dtype.names:
        found = ((n, difference(got[n], expected[n], rtol, atol)) for n in got.dtype.names)
        return next((f"field {name!r}: {text}" for name, text in found if text), None)

    is_real = got.dtype.kind in "fc"
    if is_real or (got.dtype.kind in "iu" and (rtol or atol)):
        if rtol is None:
            rtol = _DEFAULT_RTOL[got.real.itemsize] if is_real else 0
        if atol is None:
            # A sum that cancels keeps the error of its terms, which a typical element stands for.
            sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
            atol = rtol * float(np.median(sizes)) if sizes.size else 0
        with np.errstate(all="ignore"):
            differs = ~np.isclose(got, expected, rtol, atol, equal_nan=True)
    else:
        differs = got != expected
    if not differs.any():
        return None
    first = np.unravel_index(differs.argmax(), differs.shape)
    return (
        f"{differs.sum()} of {differs.size} elements differ; "
        f"at {list(map(int, first))}, {got[first]} should be {expected[first]}"
    )
