davit_add_test(dev_script LABEL unit SOURCES programs_test.cc
  LIBRARIES Davit::testkit davit_test_support)
target_compile_definitions(dev_script PRIVATE DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
