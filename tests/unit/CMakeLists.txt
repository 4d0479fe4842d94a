foreach(folder base net kube cache queue election plugin manager)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(sources)
    davit_add_test(unit_${folder} LABEL unit SOURCES ${sources}
      LIBRARIES davit_${folder} davit_test_support rapidcheck)
  endif()
endforeach()

davit_add_subdirectories()
