# CPack: a source archive, and a binary one that works from wherever it is unpacked.
set(RANGEHOLDER_PACKAGE_KOKKOS "" CACHE PATH "An installed Kokkos to put in the binary package")
mark_as_advanced(RANGEHOLDER_PACKAGE_KOKKOS)
if(RANGEHOLDER_PACKAGE_KOKKOS)
  install(DIRECTORY ${RANGEHOLDER_PACKAGE_KOKKOS}/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/rangeholder/kokkos
          USE_SOURCE_PERMISSIONS PATTERN complete EXCLUDE)
endif()
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs example TYPE DOC)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME
    ${PROJECT_NAME}-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)

# Only what is named here goes into the source archive, so a user's matrices and notes stay out.
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME ${PROJECT_NAME}-${PROJECT_VERSION})
set(CPACK_SOURCE_INSTALLED_DIRECTORIES "")
foreach(folder docs example include perf_tests src tpl unit_tests)
  list(APPEND CPACK_SOURCE_INSTALLED_DIRECTORIES ${PROJECT_SOURCE_DIR}/${folder} /${folder})
endforeach()
list(APPEND CPACK_SOURCE_INSTALLED_DIRECTORIES ${PROJECT_BINARY_DIR}/top_level /)
foreach(file .ci/run .clang-format .clang-tidy CHANGELOG.md CMakeLists.txt CMakePresets.json LICENSE README.md
             dev pyproject.toml)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${file})
    configure_file(${file} top_level/${file} COPYONLY)
  endif()
endforeach()
set(CPACK_SOURCE_IGNORE_FILES /__pycache__/)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
