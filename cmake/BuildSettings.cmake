if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The test kit is a shared library made of the host's static ones.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fstack-protector-strong
  -ffunction-sections -fdata-sections -fno-plt)
# g++ 12 reports overlaps that cannot happen in std::string's operator+.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>)
add_link_options(LINKER:--gc-sections,--as-needed,-z,relro,-z,now)
if(DAVIT_WERROR)
  add_compile_options(-Werror)
endif()
if(DAVIT_SANITIZE)
  add_compile_options(-fsanitize=${DAVIT_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer -g1)
  # Asio has fences that TSan cannot follow; the one server thread does not rely on them.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-tsan>)
  add_link_options(-fsanitize=${DAVIT_SANITIZE})
endif()

find_program(DAVIT_CCACHE ccache)
if(DAVIT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder, checkouts in different places share their results.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
    ${DAVIT_CCACHE})
endif()

# The build tree has the layout of an installation, so the host finds its plugins in both.
set(DAVIT_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(DAVIT_PLUGIN_DIR ${PROJECT_BINARY_DIR}/lib/davit/plugins)
set(DAVIT_EXAMPLE_DIR ${PROJECT_BINARY_DIR}/lib/davit/examples)

# Adds each folder below the current one that has a CMakeLists.txt.
function(davit_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
