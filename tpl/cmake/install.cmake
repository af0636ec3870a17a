include(CMakePackageConfigHelpers)

set(rangeholder_config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rangeholder)

install(TARGETS rangeholder EXPORT rangeholder-targets)
install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE
        FILES_MATCHING PATTERN "*.hpp" PATTERN mpi.hpp EXCLUDE PATTERN tpetra.hpp EXCLUDE)
foreach(part mpi tpetra)
  if(TARGET rangeholder_${part})
    install(TARGETS rangeholder_${part} EXPORT rangeholder-targets)
    install(FILES include/rangeholder/${part}.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rangeholder)
  endif()
endforeach()
install(EXPORT rangeholder-targets NAMESPACE rangeholder:: DESTINATION ${rangeholder_config_dir})
if(RANGEHOLDER_BUILD_COMMAND)
  install(TARGETS rangeholder_command)
endif()

configure_package_config_file(tpl/cmake/rangeholder-config.cmake.in rangeholder-config.cmake
                              INSTALL_DESTINATION ${rangeholder_config_dir})
write_basic_package_version_file(rangeholder-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rangeholder-config.cmake
              ${PROJECT_BINARY_DIR}/rangeholder-config-version.cmake tpl/cmake/trilinos.cmake
        DESTINATION ${rangeholder_config_dir})
