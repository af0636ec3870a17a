# Finds BLAS and LAPACK, and leaves in LAPACK_LIBRARIES a set that is safe to link beside Kokkos.

# Such a library has the same symbols, so it would link and then read garbage for every size.
function(rangeholder_refuse_wide_integers evidence)
  message(FATAL_ERROR "rangeholder needs a BLAS and LAPACK with 32-bit integers (LP64), but "
                      "${evidence} stands for 64-bit ones. Configure with -DBLA_SIZEOF_INTEGER=4 "
                      "and a BLA_VENDOR that has them.")
endfunction()

# Unless Fortran is enabled, FindBLAS takes the layer of MKL that runs on Intel's OpenMP, while g++
# gives Kokkos libgomp. Two runtimes do not see each other's parallel regions.
function(rangeholder_put_mkl_on_libgomp)
  set(libraries "")
  foreach(library IN LISTS LAPACK_LIBRARIES)
    get_filename_component(name "${library}" NAME)
    if(name MATCHES "mkl_intel_thread")
      string(REGEX REPLACE "mkl_intel_thread([^/]*)$" "mkl_gnu_thread\\1" library "${library}")
      if(IS_ABSOLUTE "${library}" AND NOT EXISTS "${library}")
        message(FATAL_ERROR "With g++, MKL must run on libgomp as Kokkos does, but ${library} is "
                            "missing. Install it, or configure with -DBLA_VENDOR=Intel10_64lp_seq.")
      endif()
    endif()
    if(NOT name MATCHES "^(lib|-l)?(iomp5|guide)")
      list(APPEND libraries "${library}")
    endif()
  endforeach()
  list(APPEND libraries -lgomp)
  message(STATUS "Linking MKL on libgomp, as Kokkos is: ${libraries}")
  set(LAPACK_LIBRARIES "${libraries}" PARENT_SCOPE)
endfunction()

if(BLA_SIZEOF_INTEGER EQUAL 8)
  rangeholder_refuse_wide_integers(BLA_SIZEOF_INTEGER=8)
elseif(BLA_VENDOR MATCHES "64ilp|ilp64")
  rangeholder_refuse_wide_integers(BLA_VENDOR=${BLA_VENDOR})
endif()

find_package(LAPACK REQUIRED)

# A name does not always tell, so a Context also asks the library itself.
foreach(library IN LISTS LAPACK_LIBRARIES)
  if(library MATCHES "(ilp64|(blas|lapack)_?64)[^/]*$")
    rangeholder_refuse_wide_integers("the name of ${library}")
  endif()
endforeach()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND "OPENMP" IN_LIST Kokkos_DEVICES
   AND LAPACK_LIBRARIES MATCHES "mkl_intel_thread")
  rangeholder_put_mkl_on_libgomp()
endif()
