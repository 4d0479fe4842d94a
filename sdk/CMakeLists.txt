add_library(davit_abi INTERFACE)
target_include_directories(davit_abi INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
