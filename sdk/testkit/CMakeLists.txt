# Prebuilt, so that a plugin's tests need none of the host's headers or libraries.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(davit_testkit SHARED ${sources})
add_library(Davit::testkit ALIAS davit_testkit)
target_include_directories(davit_testkit PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/include)
target_link_libraries(davit_testkit PUBLIC Davit::sdk
  PRIVATE davit_plugin_instance davit_config OpenSSL::Crypto ${CMAKE_DL_LIBS})
# It finds the host at ../bin/davit from itself.
set_target_properties(davit_testkit PROPERTIES CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
