specfold_layer(program
  bundle.cpp convert.cpp kernel_code.cpp link.cpp program.cpp rewrite.cpp serialize.cpp)
