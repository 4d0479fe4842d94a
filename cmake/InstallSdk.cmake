# Installs what plugin authors need: the headers, the test kit and the CMake package Davit.
include(CMakePackageConfigHelpers)

# Writes the package to `folder`, which must be lib/cmake/Davit of a prefix when it is used.
function(davit_write_package folder include_dirs)
  set(source ${PROJECT_SOURCE_DIR}/sdk/cmake)
  configure_file(${source}/DavitConfig.cmake.in ${folder}/DavitConfig.cmake @ONLY)
  configure_file(${source}/DavitPlugin.cmake ${folder} COPYONLY)
  configure_file(${source}/plugin.map ${folder} COPYONLY)
  configure_file(${source}/precompiled.cc ${folder} COPYONLY)
  configure_file(${source}/push.cmake ${folder} COPYONLY)
  write_basic_package_version_file(${folder}/DavitConfigVersion.cmake
    COMPATIBILITY SameMajorVersion)
endfunction()

# All of RapidJSON, so that a plugin that uses more of it than the SDK does gets one version.
function(davit_install_rapidjson destination)
  install(DIRECTORY ${RAPIDJSON_INCLUDE_DIR}/rapidjson DESTINATION ${destination}
    PATTERN msinttypes EXCLUDE PATTERN document.h EXCLUDE)
  # Release 1.1.0 assigns to a const member in code that nothing calls, which newer compilers reject.
  file(READ ${RAPIDJSON_INCLUDE_DIR}/rapidjson/document.h text)
  string(REGEX REPLACE "(GenericStringRef& operator=\\(const GenericStringRef& rhs\\)) {[^}]*}"
    "\\1 = delete;" text "${text}")
  file(WRITE ${PROJECT_BINARY_DIR}/to-install/document.h "${text}")
  install(FILES ${PROJECT_BINARY_DIR}/to-install/document.h DESTINATION ${destination}/rapidjson)
endfunction()

install(DIRECTORY sdk/include/davit sdk/testkit/include/davit DESTINATION include)
davit_install_rapidjson(include/davit/third_party)
install(DIRECTORY sdk/rust/davit sdk/rust/davit-build DESTINATION share/davit/rust PATTERN target EXCLUDE)
install(TARGETS davit_testkit LIBRARY DESTINATION lib)

davit_write_package(${PROJECT_BINARY_DIR}/to-install/Davit
  "\${Davit_PREFIX}/include;\${Davit_PREFIX}/include/davit/third_party")
install(DIRECTORY ${PROJECT_BINARY_DIR}/to-install/Davit DESTINATION lib/cmake)

# The build tree serves as a prefix too.
davit_write_package(${PROJECT_BINARY_DIR}/lib/cmake/Davit
  "${PROJECT_SOURCE_DIR}/sdk/include;${PROJECT_SOURCE_DIR}/sdk/testkit/include;${RAPIDJSON_INCLUDE_DIR}")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/davit)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/sdk/rust ${PROJECT_BINARY_DIR}/share/davit/rust SYMBOLIC)
