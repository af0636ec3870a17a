cmake_minimum_required(VERSION 3.25)
project(app LANGUAGES CXX)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(rangeholder REQUIRED)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE rangeholder::rangeholder)
