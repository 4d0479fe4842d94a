add_executable(davit-demo main.cc)
target_compile_options(davit-demo PRIVATE -O0)
target_compile_definitions(davit-demo PRIVATE
  DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CRONJOB="$<TARGET_FILE:cronjob>")
target_link_libraries(davit-demo PRIVATE davit_ucloud_stand_in)
set_target_properties(davit-demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${DAVIT_BIN_DIR})
add_dependencies(davit-demo davit cronjob lease-labeler nodeca-daemon vip-release)

add_test(NAME demo COMMAND davit-demo)
set_tests_properties(demo PROPERTIES LABELS e2e TIMEOUT 900)
