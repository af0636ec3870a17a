# Includes point one way: a folder of src/ may use only itself and those before it here.
set(layers tpl accuracy backend dense providers distributed qr operators residual subspace
           streaming factorizations optimizer cli python)

file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/src/*.?pp ${ROOT}/tpl/*.?pp ${ROOT}/include/*.hpp)
set(includes 0)
foreach(file IN LISTS files)
  string(REGEX REPLACE "^(src/)?([a-z]+)/.*" "\\2" folder ${file})
  list(FIND layers ${folder} own)  # The public headers get -1, and so may use none of them.
  file(STRINGS ${ROOT}/${file} lines REGEX "^#include \"")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE ".*\"([a-z]+)/.*" "\\1" used "${line}")
    list(FIND layers "${used}" other)
    if(other EQUAL -1 OR other GREATER own)
      message(SEND_ERROR "${file} may not ${line}")
    endif()
    math(EXPR includes "${includes} + 1")
  endforeach()
endforeach()
if(includes EQUAL 0)
  message(SEND_ERROR "Found no includes")
endif()
