# A user's project that applies saved models. It knows neither Eigen nor nlohmann/json.
cmake_minimum_required(VERSION 3.18...4.0)
project(loader LANGUAGES CXX)

find_package(fewfit 0.2 CONFIG REQUIRED COMPONENTS model)

add_executable(loader main.cpp)
target_link_libraries(loader PRIVATE fewfit::model)

# The program that the manual shows.
file(READ ${PROJECT_SOURCE_DIR}/../../../docs/cpp.md manual)
string(REGEX MATCH "#include <fewfit/model.hpp>[^`]*" program "${manual}")
file(WRITE ${PROJECT_BINARY_DIR}/manual.cpp "${program}")
add_executable(manual ${PROJECT_BINARY_DIR}/manual.cpp)
target_link_libraries(manual PRIVATE fewfit::model)
