specfold_layer(program
  convert.cpp program.cpp)
