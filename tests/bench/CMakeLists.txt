# Figures from a sanitized build would mean nothing.
if(DAVIT_SANITIZE)
  return()
endif()

davit_add_plugin(bench-probe probe_plugin.cc)
target_compile_options(bench-probe PRIVATE -O0)
davit_add_plugin(bench-watcher watcher_plugin.cc)
target_compile_options(bench-watcher PRIVATE -O0)
davit_add_plugin(bench-sleeper sleeper_plugin.cc)
target_compile_options(bench-sleeper PRIVATE -O0)
davit_add_plugin(bench-webhook webhook_plugin.cc)
davit_add_plugin(bench-reader reader_plugin.c)
davit_add_plugin(bench-worker worker_plugin.c)

add_library(davit_bench_fixture STATIC fixture.cc)
target_compile_options(davit_bench_fixture PRIVATE -O0)
target_compile_definitions(davit_bench_fixture PUBLIC
  DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PROBE_PLUGIN="$<TARGET_FILE:bench-probe>" READER_PLUGIN="$<TARGET_FILE:bench-reader>"
  WATCHER_PLUGIN="$<TARGET_FILE:bench-watcher>" WORKER_PLUGIN="$<TARGET_FILE:bench-worker>"
  WEBHOOK_PLUGIN="$<TARGET_FILE:bench-webhook>" SLEEPER_PLUGIN="$<TARGET_FILE:bench-sleeper>")
target_link_libraries(davit_bench_fixture PUBLIC Davit::testkit davit_os)

add_executable(davit-bench bounds.cc comparison.cc edit_loop.cc main.cc measure.cc reconciles.cc
  replay.cc replay_server.cc report.cc scaling.cc shards.cc watches.cc webhooks.cc)
target_compile_options(davit-bench PRIVATE -O0)
target_link_libraries(davit-bench PRIVATE davit_bench_fixture davit_ucloud_stand_in)
add_dependencies(davit-bench davit bench-probe bench-reader bench-watcher bench-webhook bench-worker
  bench-sleeper lease-labeler namespace-ca nodeca-daemon pod-census vip-release)

find_package(benchmark REQUIRED)
add_executable(davit-microbench micro.cc)
target_link_libraries(davit-microbench PRIVATE
  davit_bench_fixture davit_cache_reflector davit_queue benchmark::benchmark_main)
add_dependencies(davit-microbench bench-reader)

set_target_properties(davit-bench davit-microbench PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${DAVIT_BIN_DIR})

# These show that the benchmarks work, and assert no timing.
add_test(NAME bench_quick COMMAND davit-bench --quick --output ${CMAKE_CURRENT_BINARY_DIR}/quick)
add_test(NAME bench_micro COMMAND davit-microbench --benchmark_min_time=0.01)
set_tests_properties(bench_quick bench_micro PROPERTIES LABELS e2e TIMEOUT 900)
