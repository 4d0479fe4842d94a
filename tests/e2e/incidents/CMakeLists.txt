davit_add_test(e2e_incidents LABEL e2e
  SOURCES commands_test.cc explain_test.cc protection_test.cc
  LIBRARIES davit_puppet davit_deploy_support davit_test_support
  DEPENDS davit lease-labeler)
