specfold_layer(cache build_id.cpp disk.cpp key.cpp)
target_link_libraries(specfold_cache PRIVATE specfold_llvm)
