davit_add_plugin(level2-caller caller_plugin.cc)
target_compile_options(level2-caller PRIVATE -O0)
davit_embed_file(level2-caller widgets.yaml kWidgetsCrd)

davit_add_test(e2e_level2 LABEL e2e
  SOURCES added_watches_test.cc client_test.cc crds_test.cc https_test.cc namespaces_test.cc
    reaper_test.cc tasks_test.cc
  LIBRARIES davit_puppet davit_test_support
  DEPENDS davit level2-caller reaper)
target_compile_definitions(e2e_level2 PRIVATE
  CALLER="$<TARGET_FILE:level2-caller>" REAPER="$<TARGET_FILE:reaper>")
