add_executable(davit-schema-table go_types.cc main.cc)
target_compile_options(davit-schema-table PRIVATE -O0)
target_link_libraries(davit-schema-table PRIVATE Davit::testkit fmt::fmt)
set_target_properties(davit-schema-table PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${DAVIT_BIN_DIR})
