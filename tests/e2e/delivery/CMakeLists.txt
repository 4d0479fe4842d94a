davit_add_test(e2e_delivery LABEL e2e
  SOURCES stalls_test.cc tombstone_test.cc
  LIBRARIES davit_puppet davit_test_support
  DEPENDS davit lease-labeler)
