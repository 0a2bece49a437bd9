specfold_layer(capi boundary.cpp bundle.cpp device.cpp event.cpp image.cpp queue.cpp)
