specfold_layer(image
  buffer_parameter.cpp described_image.cpp descriptors.cpp emulation.cpp image.cpp names.cpp
  properties.cpp table.cpp)
target_link_libraries(specfold_image PRIVATE specfold_llvm)
