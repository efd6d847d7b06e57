cmake_minimum_required(VERSION 3.18...4.0)
project(fewfit VERSION 0.1.0 LANGUAGES CXX)

option(FEWFIT_PYTHON "Build the Python extension fewfit._core" ${SKBUILD})

find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)

# Settings that every part of fewfit is compiled with, and that its users never see.
function(fewfit_configure target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
                             PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-sign-compare -fno-math-errno)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_definitions(${target} PRIVATE FEWFIT_X86)
  endif()
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/src/kernels/*.cpp)
list(REMOVE_ITEM sources ${kernel_sources})

add_library(fewfit STATIC ${sources})
add_library(fewfit::fewfit ALIAS fewfit)
fewfit_configure(fewfit)
target_link_libraries(fewfit PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> Threads::Threads)
# A private name for Eigen, so that a caller's own Eigen, built with other flags, shares no symbol.
target_compile_definitions(fewfit PRIVATE Eigen=FewfitEigen EIGEN_DONT_PARALLELIZE)

# Every kernel source is compiled once for each instruction set.
function(fewfit_add_kernels isa)
  add_library(fewfit_${isa} OBJECT ${kernel_sources})
  fewfit_configure(fewfit_${isa})
  target_compile_definitions(fewfit_${isa} PRIVATE FEWFIT_ISA=${isa})
  target_compile_options(fewfit_${isa} PRIVATE -ffp-contract=fast ${ARGN})
  target_sources(fewfit PRIVATE $<TARGET_OBJECTS:fewfit_${isa}>)
endfunction()

fewfit_add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma -mpopcnt -mbmi -mbmi2)
  fewfit_add_kernels(avx2 ${avx2_flags})
  fewfit_add_kernels(avx512 ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
endif()

if(FEWFIT_PYTHON)
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  fewfit_configure(_core)
  # Bindings only convert and call, so build time matters more than their optimisation.
  target_compile_options(_core PRIVATE -O1)
  target_link_libraries(_core PRIVATE fewfit)
  install(TARGETS _core DESTINATION fewfit)
endif()
