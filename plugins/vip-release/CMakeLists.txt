davit_add_bundled_plugin(vip-release vip_release.cc)
target_link_libraries(vip-release PRIVATE OpenSSL::Crypto)
target_include_directories(vip-release PRIVATE ${PROJECT_SOURCE_DIR})
