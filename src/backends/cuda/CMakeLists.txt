specfold_layer(backend_cuda
  clock.cpp context.cpp device.cpp driver.cpp executable.cpp fill.cpp foreign.cpp launcher.cpp memory.cpp
  queue.cpp timeline.cpp)
