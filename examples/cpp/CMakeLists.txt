cmake_minimum_required(VERSION 3.20)
project(dispatch CXX)

find_package(Vulkan REQUIRED)
find_package(wavelift REQUIRED)

add_executable(dispatch dispatch.cpp)
target_compile_features(dispatch PRIVATE cxx_std_20)
target_link_libraries(dispatch PRIVATE Vulkan::Vulkan wavelift::wavelift)
