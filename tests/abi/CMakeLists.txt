davit_add_test(unit_abi LABEL unit SOURCES layout_test.cc c_json_test.cc LIBRARIES davit_abi)
target_compile_definitions(unit_abi PRIVATE DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
