davit_add_test(e2e_lease_labeler LABEL e2e SOURCES lease_labeler_test.cc
  LIBRARIES Davit::testkit davit_test_support DEPENDS davit lease-labeler)
