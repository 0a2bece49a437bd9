find_library(SLEEF_LIBRARY sleef REQUIRED)

specfold_layer(codegen_cpu_maths
  exponential.cpp lanes.cpp library.cpp logarithm.cpp maths.cpp reciprocal_root.cpp
  support_functions.cpp trigonometric.cpp)
target_link_libraries(specfold_codegen_cpu_maths PUBLIC specfold_llvm ${SLEEF_LIBRARY})
