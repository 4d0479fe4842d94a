davit_add_test(e2e_reload LABEL e2e
  SOURCES changes_test.cc files_test.cc pending_test.cc swap_test.cc
  LIBRARIES davit_puppet davit_test_support
  DEPENDS davit)
