file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cc)

# The ordinary build only makes sure that they compile.
if(NOT DAVIT_BUILD_FUZZERS)
  add_library(fuzzer_objects OBJECT ${fuzzers} fake_file.cc)
  target_compile_options(fuzzer_objects PRIVATE -O0)
  target_link_libraries(fuzzer_objects PRIVATE davit_base)
  return()
endif()

add_compile_options(-fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/ignored.txt)

# Compared values, the stack's depth and the hits in UBSan's cache of vtables vary with the
# addresses of a process. As feedback, they would make two runs from the same seed differ.
add_compile_options(-fno-sanitize-coverage=trace-cmp,stack-depth -fno-sanitize=vptr)

# The parsers alone, since instrumenting the whole host would take many times longer. Those that
# see every byte are optimised, and the others are built quickly.
set(optimised json/json_scanner.cc json/json_view.cc json/json_writer.cc base/text.cc
  cache/field_path.cc cache/projection.cc
  wire/list_decoder.cc wire/object_skimmer.cc kube/selector.cc wire/watch_decoder.cc)
set(unoptimised config/config.cc config/settings.cc config/settings_schema.cc
  kube/kubeconfig.cc kube/kubeconfig_entries.cc kube/patch_body.cc kube/resource.cc
  net/proxy.cc net/reply_reader.cc net/url.cc oci/reference.cc
  plugin/abi/payload.cc plugin/loader/elf_file.cc
  plugin/manifest/manifest.cc plugin/manifest/manifest_members.cc plugin/manifest/permissions.cc
  plugin/manifest/crds.cc plugin/manifest/watch_spec.cc plugin/manifest/webhook_spec.cc
  plugin/review/json_patch.cc plugin/review/review.cc
  protobuf/object_decoder.cc protobuf/transcoder.cc protobuf/wire_values.cc
  yaml/yaml.cc yaml/yaml_text.cc yaml/yaml_tree.cc yaml/yaml_typos.cc)
# What the parsers need in order to link, and Boost's URL and regex libraries.
set(uninstrumented base/clock.cc base/encoding.cc base/liveness.cc config/pattern.cc
  net/boost_url.cc net/call.cc net/http.cc protobuf/table.cc schema/builtin.cc)
foreach(sources optimised unoptimised uninstrumented)
  list(TRANSFORM ${sources} PREPEND ${PROJECT_SOURCE_DIR}/host/)
endforeach()
set_source_files_properties(${unoptimised} ${fuzzers} PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(${uninstrumented} PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")

add_library(fuzzed_parsers STATIC ${optimised} ${unoptimised} ${uninstrumented} fake_file.cc)
target_include_directories(fuzzed_parsers PUBLIC ${PROJECT_SOURCE_DIR})
davit_embed_file(fuzzed_parsers ${PROJECT_SOURCE_DIR}/host/schema/kubernetes.txt kKubernetesSchema)
target_link_libraries(fuzzed_parsers PUBLIC fmt::fmt davit_abi
  PRIVATE Boost::headers OpenSSL::Crypto yaml-cpp)

add_custom_target(fuzzers)
foreach(source IN LISTS fuzzers)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzzed_parsers)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
