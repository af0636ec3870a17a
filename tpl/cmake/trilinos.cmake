# Mends what an old Trilinos leaves after find_package. Before version 14 it has no target for
# Tpetra, and in Debian's packages that for Kokkos names the wrong folder.
get_target_property(rangeholder_kokkos_is_imported Kokkos::kokkos IMPORTED)
if(rangeholder_kokkos_is_imported AND Kokkos_PACKAGE_LIST AND NOT TARGET Kokkos::kokkoscore)
  set_target_properties(Kokkos::kokkos PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${Kokkos_INCLUDE_DIRS}")
endif()
if(Tpetra_LIBRARIES AND NOT TARGET Tpetra::all_libs)
  add_library(Tpetra::all_libs INTERFACE IMPORTED)
  target_include_directories(Tpetra::all_libs INTERFACE ${Tpetra_INCLUDE_DIRS} ${Tpetra_TPL_INCLUDE_DIRS})
  target_link_libraries(Tpetra::all_libs INTERFACE ${Tpetra_LIBRARIES})
endif()
