# Part of fewfit's own build with -DFEWFIT_EXAMPLES=ON, or a project of its own on an installed fewfit.
cmake_minimum_required(VERSION 3.18...4.0)
project(fewfit_examples LANGUAGES CXX)

if(NOT TARGET fewfit::fewfit)
  find_package(fewfit 0.1 CONFIG REQUIRED)
endif()

enable_testing()
file(GLOB examples CONFIGURE_DEPENDS *.cpp)
foreach(source ${examples})
  get_filename_component(method ${source} NAME_WE)
  add_executable(example_${method} ${source})
  target_link_libraries(example_${method} PRIVATE fewfit::fewfit)
  add_test(NAME ${method} COMMAND example_${method})
endforeach()
