specfold_layer(backend_cpu
  announce.cpp device.cpp executable.cpp loader.cpp memory.cpp queue.cpp scheduler.cpp seating.cpp transfer.cpp)
target_link_libraries(specfold_backend_cpu PRIVATE specfold_llvm)
