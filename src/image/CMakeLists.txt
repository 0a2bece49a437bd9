specfold_layer(image descriptors.cpp properties.cpp table.cpp)
