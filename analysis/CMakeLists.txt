# The command looks for the package in ../share/umtune/python, in the build tree as when installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/umtune/python)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/umtune ${PROJECT_BINARY_DIR}/share/umtune/python/umtune SYMBOLIC)

# Each report carries a copy, for its timeline. Few systems but Debian's and Ubuntu's package it.
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js)
if(CHART_JS)
  configure_file(${CHART_JS} ${PROJECT_BINARY_DIR}/share/umtune/chart.min.js COPYONLY)
else()
  message(WARNING "No Chart.js, so reports will not zoom: install libjs-chart.js, or set CHART_JS "
                  "to the chart.min.js of version 3")
endif()
