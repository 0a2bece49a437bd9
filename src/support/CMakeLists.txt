specfold_layer(support error.cpp files.cpp reflection.cpp stage_log.cpp)
