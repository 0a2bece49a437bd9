specfold_layer(codegen
  bind_variant.cpp fusion.cpp nans.cpp
  communication.cpp index_sum.cpp request.cpp variables.cpp)
target_link_libraries(specfold_codegen PRIVATE specfold_llvm)
