davit_add_bundled_plugin(lease-labeler lease_labeler.cc holders.cc)
target_include_directories(lease-labeler PRIVATE ${PROJECT_SOURCE_DIR})
