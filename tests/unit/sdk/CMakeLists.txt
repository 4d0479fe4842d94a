davit_add_test(unit_sdk LABEL unit SOURCES json_test.cc declarations_test.cc LIBRARIES Davit::sdk)
