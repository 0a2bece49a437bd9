/* Named specialization constants for OpenCL C. At file scope,
 *
 *     SPECFOLD_CONSTANT(int, radius, 3);
 *
 * declares `radius()`, which is 3 unless the host sets "radius". The type is any scalar, and the
 * default is a literal or an expression of literals. */
#ifndef SPECFOLD_CONSTANT_H
#define SPECFOLD_CONSTANT_H

/* SpecIds are counted from 1000, clear of those that are numbered by hand. */
#define SPECFOLD_CONSTANT(type, name, value)                                                       \
  SPECFOLD_CONSTANT_WITH_ID(1000 + __COUNTER__, type, name, value)

/* The first function is never called. It survives optimization and ties the name to the SpecId. */
#define SPECFOLD_CONSTANT_WITH_ID(id, type, name, value)                                           \
  type __attribute__((overloadable, const)) __spirv_SpecConstant(int, type);                       \
  type __specfold_constant_##name(void) { return __spirv_SpecConstant((int)(id), (type)(value)); } \
  static inline __attribute__((unused)) type name(void) {                                          \
    return __spirv_SpecConstant((int)(id), (type)(value));                                         \
  }                                                                                                \
  type __specfold_constant_##name(void)

#endif
