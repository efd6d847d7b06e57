# A user's project: tuned for its own machine, with an Eigen of its own.
cmake_minimum_required(VERSION 3.18...4.0)
project(consumer LANGUAGES CXX)

if(FEWFIT_SOURCE)
  add_subdirectory(${FEWFIT_SOURCE} fewfit)
else()
  find_package(fewfit 0.1 CONFIG REQUIRED)
endif()
find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE fewfit::fewfit Eigen3::Eigen)
if(NOT CMAKE_CROSSCOMPILING)
  target_compile_options(consumer PRIVATE -march=native)
endif()
