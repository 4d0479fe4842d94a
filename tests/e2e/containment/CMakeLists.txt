davit_add_test(e2e_containment LABEL e2e
  SOURCES containment_test.cc process_test.cc sharing_test.cc
  LIBRARIES davit_puppet davit_test_support
  DEPENDS davit)
