davit_add_test(e2e_bundled_plugins LABEL e2e
  SOURCES nodeca_daemon_test.cc vip_release_test.cc
  LIBRARIES davit_ucloud_stand_in
  DEPENDS davit lease-labeler nodeca-daemon vip-release)
target_compile_definitions(e2e_bundled_plugins PRIVATE DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
