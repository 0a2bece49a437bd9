specfold_layer(codegen
  bind_variant.cpp communication.cpp drafts.cpp fusion.cpp index_sum.cpp nans.cpp
  repeated_branches.cpp request.cpp
  rounded_range.cpp source_lines.cpp variables.cpp)
target_link_libraries(specfold_codegen PRIVATE specfold_llvm)
