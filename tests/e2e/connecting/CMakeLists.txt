davit_add_test(e2e_connecting LABEL e2e
  SOURCES connecting_test.cc forward_proxy.cc
  LIBRARIES Davit::testkit davit_test_support OpenSSL::SSL
  DEPENDS davit)
