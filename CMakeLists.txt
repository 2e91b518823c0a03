# SPDX-License-Identifier: MIT
#
# The library alone, for a project that takes it by FetchContent or add_subdirectory().
# It installs nothing. The Makefile builds and installs the whole of pmcpin.
cmake_minimum_required(VERSION 3.14...3.25)

if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_CURRENT_BINARY_DIR AND CMAKE_GENERATOR MATCHES Make)
  message(FATAL_ERROR "a build in the source folder would overwrite pmcpin's Makefile; "
    "give cmake -B, or add_subdirectory(), another folder")
endif()

# A VERSION here would become that of a parent project that has none.
project(pmcpin LANGUAGES C)

if(NOT "${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR}" MATCHES "^Linux (x86|amd64|AMD64|i.86|$)")
  message(FATAL_ERROR "pmcpin needs x86 Linux, not ${CMAKE_SYSTEM_NAME} on "
    "${CMAKE_SYSTEM_PROCESSOR}; leave it out of this build")
endif()

set(top "${CMAKE_CURRENT_SOURCE_DIR}")
set(map "${top}/userlib/libpmcpin.map")
file(STRINGS VERSION version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS VERSION)

file(GLOB sources RELATIVE "${top}" CONFIGURE_DEPENDS userlib/*.c userlib/*/*.[cS])
list(FILTER sources EXCLUDE REGEX "^userlib/examples/|/\\.")

# As C, so that it gets the parent's C flags, such as -m32, and no ASM language is enabled.
set(assembly ${sources})
list(FILTER assembly INCLUDE REGEX "\\.S$")
set_source_files_properties(${assembly} PROPERTIES
  LANGUAGE C COMPILE_OPTIONS -xassembler-with-cpp)

# For this folder only.
foreach(type ${CMAKE_BUILD_TYPE} ${CMAKE_CONFIGURATION_TYPES})
  string(TOUPPER "_${type}" suffix)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION${suffix} OFF)
endforeach()
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

add_library(pmcpin_objects OBJECT ${sources})
target_include_directories(pmcpin_objects BEFORE PRIVATE userlib/include uapi)
target_compile_definitions(pmcpin_objects PRIVATE _GNU_SOURCE PMCPIN_VERSION=${version})
# These follow the parent's flags. Some of the library runs inside measurements, so it is the
# same code in every build type. Its warnings are nothing that the parent could mend.
target_compile_options(pmcpin_objects PRIVATE "-iquote${top}/userlib" -std=gnu11 -fPIC
  -fvisibility=hidden -fno-semantic-interposition -O2 -fno-lto -fno-fast-math -w)
set_target_properties(pmcpin_objects PROPERTIES C_STANDARD 11 C_EXTENSIONS ON UNITY_BUILD OFF
  C_CLANG_TIDY "")

function(pmcpin_add_library name)
  add_library(${name} ${ARGN} $<TARGET_OBJECTS:pmcpin_objects>)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME pmcpin)
  # SYSTEM, as an installed package's are.
  target_include_directories(${name} SYSTEM INTERFACE
    "$<BUILD_INTERFACE:${top}/userlib/include>" "$<BUILD_INTERFACE:${top}/uapi>")
  # Parts of libc that were separate until glibc 2.34.
  target_link_libraries(${name} PRIVATE pthread dl)
endfunction()

pmcpin_add_library(pmcpin)
add_library(pmcpin::pmcpin ALIAS pmcpin)

if(BUILD_SHARED_LIBS)
  # As in userlib/build.mk, but for -z defs, which clang's sanitizers do not allow.
  set_target_properties(pmcpin PROPERTIES VERSION ${version} SOVERSION 0 LINK_DEPENDS "${map}")
  target_link_options(pmcpin PRIVATE "SHELL:-Xlinker \"--version-script=${map}\""
    LINKER:-z,now,-z,nodelete)
  pmcpin_add_library(pmcpin_static STATIC EXCLUDE_FROM_ALL)
  add_library(pmcpin::static ALIAS pmcpin_static)
else()
  add_library(pmcpin::static ALIAS pmcpin)
endif()
