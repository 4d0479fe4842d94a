davit_add_test(e2e_webhooks LABEL e2e SOURCES registration_test.cc serving_test.cc
  LIBRARIES davit_deploy_support davit_puppet DEPENDS davit cronjob webhook-probe)
davit_add_test(e2e_webhook_rollouts LABEL e2e SOURCES rollout_test.cc
  LIBRARIES davit_deploy_support davit_puppet DEPENDS davit webhook-probe)
foreach(test e2e_webhooks e2e_webhook_rollouts)
  target_compile_definitions(${test} PRIVATE
    CRONJOB="$<TARGET_FILE:cronjob>" WEBHOOK_PROBE="$<TARGET_FILE:webhook-probe>")
endforeach()
