add_library(davit_test_support STATIC api_proxy.cc scripted_server.cc socket_server.cc tcp_relay.cc)
target_link_libraries(davit_test_support PUBLIC davit_kube davit_wire)

add_library(davit_ucloud_stand_in STATIC ucloud_stand_in.cc)
target_compile_options(davit_ucloud_stand_in PRIVATE -O0)
target_link_libraries(davit_ucloud_stand_in
  PUBLIC davit_test_support Davit::testkit PRIVATE OpenSSL::Crypto)

davit_add_subdirectories()
