specfold_layer(program
  bundle.cpp convert.cpp inspected.cpp kernel_code.cpp link.cpp program.cpp serialize.cpp)
