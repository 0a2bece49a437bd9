specfold_layer(codegen_cpu control_flow.cpp target.cpp)
target_link_libraries(specfold_codegen_cpu PUBLIC specfold_llvm)

add_subdirectory(maths)
