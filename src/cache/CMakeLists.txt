specfold_layer(cache key.cpp)
target_link_libraries(specfold_cache PRIVATE specfold_llvm)
