specfold_layer(runtime
  device.cpp
  commands/in_flight.cpp commands/queue.cpp
  launch/arguments.cpp launch/code_cache.cpp launch/fold_parameters.cpp launch/geometry.cpp
  launch/bundle.cpp launch/kernel.cpp launch/variables.cpp
  memory/borrow.cpp memory/memory.cpp memory/table.cpp)
