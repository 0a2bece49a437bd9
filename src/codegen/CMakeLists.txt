add_subdirectory(common)
add_subdirectory(checks)
add_subdirectory(cpu)
add_subdirectory(nvptx)
