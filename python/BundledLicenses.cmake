# Puts in the wheel the notices that scripts/collect_licenses.py found, and those of nanobind.
set(bundled ${SKBUILD_METADATA_DIR}/licenses/bundled)
install(DIRECTORY ${PUSHPOP_BUNDLED_LICENSES}/ DESTINATION ${bundled})

file(GLOB notices ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/*)
install(FILES ${notices} DESTINATION ${bundled}/nanobind)

# nanobind's hash map has its notice only as the first comment of its headers.
file(READ ${nanobind_ROOT}/../ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "*/" end)
string(SUBSTRING "${header}" 0 ${end} notice)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map/LICENSE "${notice}*/\n")
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/robin-map DESTINATION ${bundled})
