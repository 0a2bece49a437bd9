specfold_layer(backends traits.cpp)

add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(opencl)
