davit_add_plugin(hook-journal hook_journal.cc)
target_compile_options(hook-journal PRIVATE -O0)
davit_add_plugin(hook-recorder hook_recorder.cc)
davit_add_plugin(hook-thrower hook_thrower.cc)

davit_add_test(e2e_hooks LABEL e2e SOURCES hooks_test.cc order_test.cc
  LIBRARIES Davit::testkit davit_test_support DEPENDS davit hook-journal hook-recorder hook-thrower)
target_compile_definitions(e2e_hooks PRIVATE HOOK_JOURNAL="$<TARGET_FILE:hook-journal>"
  HOOK_RECORDER="$<TARGET_FILE:hook-recorder>" HOOK_THROWER="$<TARGET_FILE:hook-thrower>")
