specfold_layer(toolchain toolchain.cpp)
