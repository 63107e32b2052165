# umt_embed(FILE SYMBOL SOURCE) generates C that defines `const char SYMBOL[]`, the text of FILE,
# and stores that source's path in the variable SOURCE. The rule runs this same file as a script.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${input} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  file(WRITE ${output} "const char ${symbol}[] = {${bytes}0};\n")
  return()
endif()

function(umt_embed file symbol source)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -Dinput=${file} -Dsymbol=${symbol} -Doutput=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${file}
    VERBATIM)
  set(${source} ${output} PARENT_SCOPE)
endfunction()
