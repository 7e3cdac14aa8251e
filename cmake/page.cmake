# Builds the HTML report's files into the library, as the strings that report/page/page.h declares.
set(page_folder ${PROJECT_SOURCE_DIR}/src/report/page)
foreach(suffix html css js)
  file(READ ${page_folder}/page.${suffix} page_${suffix})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_folder}/page.${suffix})
endforeach()
string(REPLACE "/* page.css */" "${page_css}" page "${page_html}")
string(REPLACE "/* page.js */" "${page_js}" page "${page}")

# Every byte becomes an escape, which leaves the place of the data easy to find.
function(escape_for_c result text)
  string(HEX "${text}" digits)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
  set(${result} "${escaped}" PARENT_SCOPE)
endfunction()
escape_for_c(page "${page}")
escape_for_c(page_marker "/* data */")
string(REPLACE "${page_marker}" "\";\nconst char page_after_data[] = \"" page "${page}")

file(CONFIGURE OUTPUT page.c @ONLY
     CONTENT "#include \"report/page/page.h\"\nconst char page_before_data[] = \"@page@\";\n")
target_sources(core PRIVATE ${PROJECT_BINARY_DIR}/page.c)
