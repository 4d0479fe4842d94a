add_library(davit_deploy_support STATIC support.cc)
target_link_libraries(davit_deploy_support PUBLIC davit_ucloud_stand_in davit_net PRIVATE davit_yaml)
target_compile_options(davit_deploy_support PRIVATE -O0)
target_compile_definitions(davit_deploy_support PUBLIC DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

davit_add_test(e2e_operations LABEL e2e SOURCES chart_test.cc commands_test.cc monitoring_test.cc
  LIBRARIES davit_deploy_support
  DEPENDS davit cronjob lease-labeler nodeca-daemon vip-release webhook-labeler)
target_compile_definitions(e2e_operations PRIVATE WEBHOOK_LABELER="$<TARGET_FILE:webhook-labeler>")

# Nobody ships an instrumented build.
if(NOT DAVIT_SANITIZE)
  davit_add_test(e2e_packages LABEL e2e SOURCES packages_test.cc LIBRARIES davit_deploy_support
    DEPENDS davit lease-labeler nodeca-daemon vip-release namespace-ca notice-board pod-census)
  target_compile_definitions(e2e_packages PRIVATE DAVIT_CPACK="${CMAKE_CPACK_COMMAND}")
endif()
