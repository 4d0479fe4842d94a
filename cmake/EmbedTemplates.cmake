# Gives `target` the file template_files.inc: an initializer {folder, path, content} for each file of
# the projects that `davit new` writes. The program thus needs no data files beside it.
function(davit_embed_templates target)
  set(root ${PROJECT_SOURCE_DIR}/sdk/templates)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*/*)
  list(FILTER files EXCLUDE REGEX "^[^/]+/(build|target)/")
  set(initializers "")
  foreach(file IN LISTS files)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/${file})
    file(READ ${root}/${file} content)
    string(REGEX MATCH "^([^/]+)/(.+)$" ignored ${file})
    string(APPEND initializers
      "{\"${CMAKE_MATCH_1}\", \"${CMAKE_MATCH_2}\", R\"template(${content})template\"},\n")
  endforeach()

  # Copying leaves an unchanged result untouched, which spares a rebuild.
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  file(WRITE ${folder}/template_files.new "${initializers}")
  configure_file(${folder}/template_files.new ${folder}/template_files.inc COPYONLY)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()
