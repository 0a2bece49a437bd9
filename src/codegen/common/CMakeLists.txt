specfold_layer(codegen
  index_sum.cpp request.cpp)
target_link_libraries(specfold_codegen PRIVATE specfold_llvm)
