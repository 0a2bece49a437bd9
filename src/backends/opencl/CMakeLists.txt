specfold_layer(backend_opencl
  context.cpp device.cpp driver.cpp event.cpp executable.cpp host_state.cpp memory.cpp progress.cpp
  queue.cpp screen.cpp)
target_link_libraries(specfold_backend_opencl PRIVATE specfold_llvm)
