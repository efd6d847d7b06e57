include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/fewfitTargets.cmake")

foreach(component ${fewfit_FIND_COMPONENTS})
  if(fewfit_FIND_REQUIRED_${component} AND NOT TARGET fewfit::${component})
    set(fewfit_FOUND FALSE)
    set(fewfit_NOT_FOUND_MESSAGE
        "This fewfit has no part `${component}`. `model` needs -DFEWFIT_MODEL=ON and nlohmann/json.")
  endif()
endforeach()
