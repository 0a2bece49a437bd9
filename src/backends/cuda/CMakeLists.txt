specfold_layer(backend_cuda
  capture.cpp clock.cpp context.cpp copy.cpp device.cpp driver.cpp event.cpp executable.cpp fill.cpp
  foreign.cpp launcher.cpp memory.cpp queue.cpp texture.cpp timeline.cpp watcher.cpp)
