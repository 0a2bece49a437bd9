#pragma once

#include "spirv_to_llvm/reader.hpp"

namespace specfold::spirv_to_llvm {

/// Two scalar floats of one type.
struct Complex {
  Value* real;
  Value* imaginary;
};

// As in Annex G of C: a number with an infinite part is infinite, even if its other part is a NaN.
Complex complex_product(Builder& builder, Complex left, Complex right);
Complex complex_quotient(Builder& builder, Complex left, Complex right);

} // namespace specfold::spirv_to_llvm
