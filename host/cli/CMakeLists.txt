file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(davit ${sources})
add_executable(Davit::davit ALIAS davit)
target_link_libraries(davit PRIVATE davit_manager davit_generate Boost::headers CLI11::CLI11)
target_link_options(davit PRIVATE ${DAVIT_HOST_LINK_OPTIONS})
set_target_properties(davit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${DAVIT_BIN_DIR})
install(TARGETS davit RUNTIME DESTINATION bin)
# Under this name, kubectl runs it as `kubectl davit`.
file(MAKE_DIRECTORY ${DAVIT_BIN_DIR})
file(CREATE_LINK davit ${DAVIT_BIN_DIR}/kubectl-davit SYMBOLIC)
install(FILES ${DAVIT_BIN_DIR}/kubectl-davit DESTINATION bin)

include(${PROJECT_SOURCE_DIR}/cmake/EmbedTemplates.cmake)
davit_embed_templates(davit)
