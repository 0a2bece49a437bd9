specfold_layer(codegen request.cpp)

add_subdirectory(cpu)
add_subdirectory(nvptx)
