cmake_minimum_required(VERSION 3.18...4.0)
project(fewfit VERSION 0.2.0 LANGUAGES CXX)

option(FEWFIT_PYTHON "Build the Python extension fewfit._core" OFF)
option(FEWFIT_BENCHMARKS "Build the C++ benchmarks" OFF)
option(FEWFIT_EXAMPLES "Build the examples, which ctest then runs" OFF)

if(MSVC)
  message(FATAL_ERROR "fewfit's kernels use GNU vector extensions: build with g++ or clang++.")
endif()

include(CheckCXXSymbolExists)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Ask the compiler, as macOS builds for a processor that CMAKE_SYSTEM_PROCESSOR does not name.
check_cxx_symbol_exists(__x86_64__ "" FEWFIT_X86)

find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)

# Python needs no loader of model files, so its builds leave that part out unless it is asked for.
if(NOT (FEWFIT_PYTHON OR SKBUILD))
  find_package(nlohmann_json 3.9 CONFIG QUIET)
endif()
option(FEWFIT_MODEL "Build fewfit::model, which opens model files" ${nlohmann_json_FOUND})

# Settings that every part of fewfit is compiled with, and that its users never see.
function(fewfit_configure target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
                             PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-sign-compare -fno-math-errno)
  # With no build type CMake would not optimise, which makes fitting many times slower.
  target_compile_options(${target} PRIVATE "$<$<CONFIG:>:-O3;-DNDEBUG>")
  if(FEWFIT_X86)
    target_compile_definitions(${target} PRIVATE FEWFIT_X86)
  endif()
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/src/kernels/*.cpp)
file(GLOB model_sources CONFIGURE_DEPENDS cpp/src/model/*.cpp)
list(REMOVE_ITEM sources ${kernel_sources} ${model_sources})

add_library(fewfit STATIC ${sources})
add_library(fewfit::fewfit ALIAS fewfit)
fewfit_configure(fewfit)
target_link_libraries(fewfit PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> Threads::Threads)
# A private name for Eigen, so that a caller's own Eigen, built with other flags, shares no symbol.
target_compile_definitions(fewfit PRIVATE Eigen=FewfitEigen EIGEN_DONT_PARALLELIZE)
if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  target_link_options(fewfit INTERFACE --rtlib=compiler-rt)  # for __builtin_cpu_supports
endif()

# Every kernel source is compiled once for each instruction set.
function(fewfit_add_kernels isa)
  add_library(fewfit_${isa} OBJECT ${kernel_sources})
  fewfit_configure(fewfit_${isa})
  target_compile_definitions(fewfit_${isa} PRIVATE FEWFIT_ISA=${isa})
  target_compile_options(fewfit_${isa} PRIVATE -ffp-contract=fast ${ARGN})
  target_sources(fewfit PRIVATE $<TARGET_OBJECTS:fewfit_${isa}>)
endfunction()

fewfit_add_kernels(baseline)
if(FEWFIT_X86)
  set(avx2_flags -mavx2 -mfma -mpopcnt -mbmi -mbmi2)
  fewfit_add_kernels(avx2 ${avx2_flags})
  fewfit_add_kernels(avx512 ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
endif()

set(libraries fewfit)
if(FEWFIT_MODEL)
  find_package(nlohmann_json 3.9 CONFIG REQUIRED)
  add_library(fewfit_model STATIC ${model_sources})
  add_library(fewfit::model ALIAS fewfit_model)
  set_target_properties(fewfit_model PROPERTIES EXPORT_NAME model)
  fewfit_configure(fewfit_model)
  target_link_libraries(fewfit_model PUBLIC fewfit
                        PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  list(APPEND libraries fewfit_model)
elseif(NOT (FEWFIT_PYTHON OR SKBUILD))
  message(STATUS "fewfit::model is left out. It needs nlohmann/json and -DFEWFIT_MODEL=ON.")
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fewfit)
write_basic_package_version_file(fewfitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS ${libraries} EXPORT fewfitTargets COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/fewfit TYPE INCLUDE COMPONENT library)
install(EXPORT fewfitTargets NAMESPACE fewfit:: DESTINATION ${package_folder} COMPONENT library)
install(FILES cpp/fewfitConfig.cmake ${PROJECT_BINARY_DIR}/fewfitConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT library)
install(FILES LICENSE licenses/Eigen.txt DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT library)

if(FEWFIT_EXAMPLES)
  enable_testing()
  add_subdirectory(cpp/examples)
endif()

if(FEWFIT_BENCHMARKS)
  foreach(program pair_kernel survey)
    add_executable(${program} benchmarks/${program}.cpp)
    fewfit_configure(${program})
    target_link_libraries(${program} PRIVATE fewfit)
  endforeach()
endif()

if(FEWFIT_PYTHON OR SKBUILD)
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  fewfit_configure(_core)
  # Bindings only convert and call, so build time matters more than their optimisation.
  target_compile_options(_core PRIVATE -O1)
  target_link_libraries(_core PRIVATE fewfit)
  install(TARGETS _core DESTINATION fewfit COMPONENT python)
endif()

# An install compiles each file once, and would spend much of its time on the same headers. So the
# standard ones are precompiled, and the bindings, which share pybind11's templates, form two units.
if(SKBUILD_STATE STREQUAL "wheel")
  target_precompile_headers(fewfit PRIVATE <algorithm> <array> <atomic> <chrono> <cmath>
                            <condition_variable> <functional> <limits> <map> <memory> <mutex>
                            <numeric> <optional> <sstream> <string> <thread> <vector>)
  list(LENGTH binding_sources count)
  math(EXPR half "(${count} + 1) / 2")
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${half})
endif()
