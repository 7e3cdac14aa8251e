# The Python tests compile their own extensions. This target is never built: it only puts their
# sources in compile_commands.json, so that clang-tidy finds Python.h.
if(REFSCOPE_TESTS AND TARGET _native)
  file(GLOB_RECURSE test_extension_sources CONFIGURE_DEPENDS tests/*.c)
  list(FILTER test_extension_sources EXCLUDE REGEX "/tests/c/")
  add_library(test_extensions OBJECT EXCLUDE_FROM_ALL ${test_extension_sources})
  target_link_libraries(test_extensions PRIVATE core Python::Module)
endif()
