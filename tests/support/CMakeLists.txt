add_library(davit_test_support STATIC api_proxy.cc scripted_server.cc socket_server.cc tcp_relay.cc)
target_link_libraries(davit_test_support PUBLIC davit_kube)

davit_add_subdirectories()
