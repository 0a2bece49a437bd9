specfold_layer(image descriptors.cpp image.cpp names.cpp properties.cpp table.cpp)
target_link_libraries(specfold_image PRIVATE specfold_llvm)
