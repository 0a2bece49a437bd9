specfold_layer(codegen_checks
  accesses.cpp bounds.cpp checks.cpp helpers.cpp provenance.cpp races.cpp)
target_link_libraries(specfold_codegen_checks PRIVATE specfold_llvm)
