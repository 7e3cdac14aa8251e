# libbacktrace gives native frames their files and lines. GCC ships it in a private folder, where
# only GCC looks; naming the header by its path lets Clang use it too. Without it, exported
# functions still get their names.
option(REFSCOPE_BACKTRACE "Use libbacktrace if it is there" ON)

find_package(Threads REQUIRED)
target_link_libraries(core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

if(REFSCOPE_BACKTRACE)
  list(TRANSFORM CMAKE_C_IMPLICIT_LINK_DIRECTORIES APPEND /include OUTPUT_VARIABLE private_headers)
  find_library(BACKTRACE_LIBRARY libbacktrace.a HINTS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
  find_file(BACKTRACE_HEADER backtrace.h HINTS ${private_headers})
endif()
if(REFSCOPE_BACKTRACE AND BACKTRACE_LIBRARY AND BACKTRACE_HEADER)
  set_source_files_properties(src/platform/symbols.c PROPERTIES
    COMPILE_DEFINITIONS REFSCOPE_BACKTRACE_HEADER="${BACKTRACE_HEADER}")
  target_link_libraries(core PUBLIC ${BACKTRACE_LIBRARY})
  target_link_options(core PUBLIC LINKER:--exclude-libs,libbacktrace.a)
else()
  message(STATUS "No libbacktrace: native frames will have no files or lines")
endif()
