# What operators get beside the programs, and the packages: cpack --config build/CPackConfig.cmake
install(FILES LICENSE README.md DESTINATION share/doc/davit)
install(DIRECTORY docs DESTINATION share/doc/davit)
# docs/abi.md links to it by this relative path.
install(FILES sdk/include/davit/abi.h DESTINATION share/doc/davit/sdk/include/davit)
install(FILES deploy/config.schema.json DESTINATION share/davit)
install(DIRECTORY deploy/helm deploy/kustomize DESTINATION share/davit)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME davit)
set(CPACK_PACKAGE_CONTACT "The Davit project")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_FILE_NAME davit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION
  "One process holds the watches, caches and leadership, and loads reconcilers\nfrom shared libraries. Includes three plugins and the SDK.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++, libgtest-dev")
include(CPack)
