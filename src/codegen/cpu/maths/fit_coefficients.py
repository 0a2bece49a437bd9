"""Writes coefficients.hpp: python fit_coefficients.py | clang-format-22 > coefficients.hpp

Each fit minimizes the largest relative error by Lawson's reweighting. Coefficients are rounded one
at a time, and the rest refitted to make up for it.
"""

from collections.abc import Callable

import mpmath as mp
import numpy as np
from numpy.typing import NDArray

Real = np.longdouble
Function = Callable[[mp.mpf], mp.mpf]
mp.mp.prec = 200


def fit(
    function: Function,
    interval: tuple[float, float],
    degrees: tuple[int, int],
    dtype: type[np.floating],
    starts_at_one: bool = True,
    weight: Function = lambda x: 1,
) -> tuple[NDArray[Real], NDArray[Real], float]:
    """The numerator and denominator, lowest power first, and the error in units of roundoff."""
    low, high = interval
    points = low + (high - low) * (1 - np.cos(np.pi * (np.arange(1500) + 0.5) / 1500)) / 2
    x = points.astype(Real)
    exact = np.array([Real(mp.nstr(function(mp.mpf(point)), 25)) for point in points])
    scale = np.array([float(weight(mp.mpf(point))) for point in points]) / exact
    top, bottom = (x[:, None] ** np.arange(degree + 1) for degree in degrees)
    terms = np.hstack([top, -exact[:, None] * bottom])

    split = degrees[0] + 1
    values = np.zeros(terms.shape[1], Real)
    values[[0, split]] = 1
    free = [i for i in range(int(starts_at_one), len(values)) if i != split]
    emphasis = np.ones(len(x))

    def linearized() -> NDArray[Real]:
        return terms * (scale / (bottom @ values[split:]))[:, None]

    while free:
        for step in range(200):
            rows = linearized() * np.sqrt(emphasis)[:, None]
            norms = np.abs(rows[:, free]).max(axis=0)
            matrix, residual = (rows[:, free] / norms).astype(float), (rows @ values).astype(float)
            values[free] -= np.linalg.lstsq(matrix, residual)[0] / norms
            if step >= 10:
                emphasis *= np.abs(linearized() @ values).astype(float)
                emphasis = emphasis / emphasis.max() + 1e-9
        first = free.pop(0)
        values[first] = dtype(values[first])
    error = np.abs(linearized() @ values).max() / np.finfo(dtype).epsneg
    return values[:split], values[split:], float(error)


def of_square(function: Function) -> Function:
    """The g for which an odd function is x g(x^2)."""
    return lambda z: function(mp.sqrt(z)) / mp.sqrt(z)


def log_tail(z: mp.mpf) -> mp.mpf:
    return (2 * of_square(mp.atanh)(z) - 2) / z


def main() -> None:
    single, double = np.float32, np.float64
    exponent, mantissa = (-0.34658, 0.34658), (-0.29290, 0.41422)
    half_turn, quarter_turn, ratio = (0, 1.62**2), (0, 0.81**2), (0, 0.17158**2)
    fits = {
        "float_exp": fit(mp.exp, exponent, (5, 0), single),
        "double_exp": fit(mp.exp, exponent, (11, 0), double),
        "float_exp2": fit(lambda x: 2**x, (-0.5, 0.5), (5, 0), single),
        "double_exp2": fit(lambda x: 2**x, (-0.5, 0.5), (11, 0), double),
        "float_exp2m1": fit(lambda x: (2**x - 1) / x, (-0.5, 0.5), (5, 0), single, False),
        "double_exp2m1": fit(lambda x: (2**x - 1) / x, (-0.5, 0.5), (11, 0), double, False),
        "float_log": fit(lambda x: mp.log1p(x) / x, mantissa, (8, 0), single),
        "float_log2": fit(lambda x: mp.log(1 + x, 2) / x, mantissa, (8, 0), single, False),
        "double_log_tail": fit(log_tail, ratio, (6, 0), double, False, lambda z: z / 3),
        "float_log2_tail": fit(
            lambda z: log_tail(z) / mp.ln2, ratio, (2, 0), single, False, lambda z: z / 3
        ),
        "float_sin": fit(of_square(mp.sin), half_turn, (4, 0), single),
        "double_sin": fit(of_square(mp.sin), half_turn, (8, 0), double),
        "float_tan": fit(of_square(mp.tan), quarter_turn, (1, 2), single),
        "float_erf": fit(of_square(mp.erf), (0, 3.6**2), (4, 5), single, False),
        "float_erfc": fit(lambda x: mp.erfc(x) * mp.exp(x * x), (0, 10.1), (4, 4), single),
    }

    print("#pragma once\n")
    print("// Written by fit_coefficients.py. The lowest power comes first. Each error is the")
    print("// approximation's own, relative, in units of 2^-24 for float and 2^-53 for double.\n")
    print("#include <array>\n")
    print("namespace specfold::codegen::cpu::maths::coefficients {\n")
    for name, (top, bottom, error) in fits.items():
        print(f"// Error {error:.2f}.")
        parts = {"_numerator": top, "_denominator": bottom} if len(bottom) > 1 else {"": top}
        digits = 9 if name.startswith("float") else 17
        for suffix, values in parts.items():
            listed = ", ".join(f"{float(value):.{digits - 1}e}" for value in values)
            print(f"inline constexpr std::array {name}{suffix}{{{listed}}};")
    print("\n} // namespace specfold::codegen::cpu::maths::coefficients")


if __name__ == "__main__":
    main()
