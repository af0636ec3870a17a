find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

nanobind_add_module(rangeholder_python NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN rangeholder
                    adam.cpp factorizations.cpp module.cpp qr.cpp stream.cpp turn.cpp)
target_compile_options(nanobind-static PRIVATE -w ${rangeholder_host_only_option})
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
set(package ${PROJECT_BINARY_DIR}/python/rangeholder)
set_target_properties(rangeholder_python PROPERTIES OUTPUT_NAME _core UNITY_BUILD ON
                      LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(rangeholder_python PRIVATE rangeholder_internals OpenMP::OpenMP_CXX)
# Another module may hold another Kokkos, so ours must not be seen from outside.
target_link_options(rangeholder_python PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS rangeholder_python LIBRARY DESTINATION rangeholder)
else()
  # With these links, the build folder's python/ can go on PYTHONPATH.
  file(MAKE_DIRECTORY ${package})
  file(GLOB parts CONFIGURE_DEPENDS rangeholder/*)
  foreach(part IN LISTS parts)
    get_filename_component(name ${part} NAME)
    if(NOT name STREQUAL __pycache__)
      file(CREATE_LINK ${part} ${package}/${name} SYMBOLIC)
    endif()
  endforeach()
endif()
