davit_add_test(unit_bundled_plugins LABEL unit
  SOURCES claim_lifecycle_test.cc node_script_test.cc nodeca_daemon_test.cc ucloud_test.cc
    vip_release_test.cc
  LIBRARIES davit_ucloud_stand_in OpenSSL::Crypto
  DEPENDS nodeca-daemon vip-release)
target_compile_definitions(unit_bundled_plugins PRIVATE
  DAVIT_NODE_SCRIPT="${PROJECT_SOURCE_DIR}/plugins/nodeca-daemon/node-ca.sh"
  DAVIT_NODECA_DAEMON="$<TARGET_FILE:nodeca-daemon>"
  DAVIT_VIP_RELEASE="$<TARGET_FILE:vip-release>")
target_include_directories(unit_bundled_plugins PRIVATE
  $<TARGET_PROPERTY:nodeca-daemon,INCLUDE_DIRECTORIES>)
