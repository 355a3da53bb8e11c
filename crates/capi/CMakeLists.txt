# Builds the C ABI with Cargo, and installs it with its header, a CMake package and a pkg-config file.
cmake_minimum_required(VERSION 3.20)
project(wavelift VERSION 0.1.0 LANGUAGES C)
include(CMakePackageConfigHelpers)

set(WAVELIFT_BUILT "" CACHE PATH "A folder with libraries that Cargo has already built")
if(NOT WAVELIFT_BUILT)
    set(WAVELIFT_BUILT "${CMAKE_BINARY_DIR}/cargo/release")
    add_custom_target(cargo ALL
        COMMAND cargo build --release --locked --package wavelift-capi --target-dir "${CMAKE_BINARY_DIR}/cargo"
        WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}" USES_TERMINAL)
endif()

set(SHARED "${CMAKE_SHARED_LIBRARY_PREFIX}wavelift_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(STATIC "${CMAKE_STATIC_LIBRARY_PREFIX}wavelift_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
if(WIN32)
    string(REPLACE "libwavelift" "wavelift" SHARED "${SHARED}")
    set(IMPORT "${CMAKE_STATIC_LIBRARY_PREFIX}wavelift_c.dll${CMAKE_STATIC_LIBRARY_SUFFIX}")
    set(SYSTEM_LIBRARIES advapi32 bcrypt dbghelp ntdll userenv ws2_32)
    install(FILES "${WAVELIFT_BUILT}/${IMPORT}" DESTINATION lib)
else()
    set(SYSTEM_LIBRARIES pthread m ${CMAKE_DL_LIBS})
endif()
list(JOIN SYSTEM_LIBRARIES " -l" SYSTEM_FLAGS)

configure_file(wavelift-config.cmake.in wavelift-config.cmake @ONLY)
configure_file(wavelift.pc.in wavelift.pc @ONLY)
write_basic_package_version_file(wavelift-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${WAVELIFT_BUILT}/${SHARED}" "${WAVELIFT_BUILT}/${STATIC}" DESTINATION lib)
install(FILES include/wavelift.h DESTINATION include)
install(FILES "${CMAKE_BINARY_DIR}/wavelift-config.cmake" "${CMAKE_BINARY_DIR}/wavelift-config-version.cmake"
    DESTINATION lib/cmake/wavelift)
install(FILES "${CMAKE_BINARY_DIR}/wavelift.pc" DESTINATION lib/pkgconfig)
