# One program for each folder of host/ that has tests here.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  * cache/* plugin/*)
list(REMOVE_ITEM folders manager reload)
foreach(folder IN LISTS folders)
  string(REPLACE / _ name ${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cc)
  if(sources AND EXISTS ${PROJECT_SOURCE_DIR}/host/${folder})
    # The client's tests need the server too, which brings the client with it.
    string(REGEX REPLACE "^net$" net_server library ${name})
    davit_add_test(unit_${name} LABEL unit SOURCES ${sources}
      LIBRARIES davit_${library} davit_test_support rapidcheck)
  endif()
endforeach()

target_link_libraries(unit_plugin_review PRIVATE Davit::testkit)

# These two share a fixture and link almost all of the host, so they share a program.
file(GLOB sources CONFIGURE_DEPENDS manager/*_test.cc reload/*_test.cc)
davit_add_test(unit_manager LABEL unit SOURCES ${sources} LIBRARIES davit_manager)

davit_add_subdirectories()
