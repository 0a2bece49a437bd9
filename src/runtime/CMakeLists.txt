specfold_layer(runtime
  arguments.cpp bundle.cpp code_cache.cpp convert.cpp device.cpp fold_parameters.cpp geometry.cpp
  in_flight.cpp kernel.cpp memory.cpp program.cpp queue.cpp serialize.cpp variables.cpp)
