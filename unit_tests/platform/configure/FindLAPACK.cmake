# Finds empty files with the names in FOUND. Those in BESIDE lie in the same folder, and are not found.
set(folder ${PROJECT_BINARY_DIR}/lib)
file(REMOVE_RECURSE ${folder})
string(REPLACE "," ";" LAPACK_LIBRARIES "${FOUND}")
foreach(name IN LISTS LAPACK_LIBRARIES BESIDE)
  file(WRITE ${folder}/${name} "")
endforeach()
list(TRANSFORM LAPACK_LIBRARIES PREPEND ${folder}/)
set(LAPACK_FOUND TRUE)
