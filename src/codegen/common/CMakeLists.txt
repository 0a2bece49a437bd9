specfold_layer(codegen
  communication.cpp index_sum.cpp request.cpp variables.cpp)
target_link_libraries(specfold_codegen PRIVATE specfold_llvm)
