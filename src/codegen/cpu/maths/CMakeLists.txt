find_library(SLEEF_LIBRARY sleef REQUIRED)

specfold_layer(codegen_cpu_maths lanes.cpp library.cpp maths.cpp support_functions.cpp)
target_link_libraries(specfold_codegen_cpu_maths PUBLIC specfold_llvm ${SLEEF_LIBRARY})
