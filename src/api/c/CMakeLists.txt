specfold_layer(capi boundary.cpp bundle.cpp device.cpp queue.cpp)
