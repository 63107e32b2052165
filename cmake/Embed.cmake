# umt_embed(FILE SYMBOL SOURCE) generates C that defines `const char SYMBOL[]`, the text of FILE,
# and stores that source's path in the variable SOURCE. The rule runs this same file as a script.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${input} text)
  # nvcc stamps PTX with its own version, which an older driver refuses whatever the code uses.
  string(REGEX REPLACE "\n\\.version [0-9.]+\n" "\n.version 8.0\n" text "${text}")
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  file(WRITE ${output} "const char ${symbol}[] = {${bytes}0};\n")
  return()
endif()

function(umt_embed file symbol source)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -Dinput=${file} -Dsymbol=${symbol} -Doutput=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${file} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  set(${source} ${output} PARENT_SCOPE)
endfunction()

# umt_embed_ptx(NAME SOURCE) makes the library umt_NAME_ptx, which holds a CUDA source as the text
# `umt_NAME_ptx`. It is PTX for the oldest card that the toolkit knows, whatever the rest is for.
function(umt_embed_ptx name source)
  if(CUDAToolkit_VERSION VERSION_LESS 13)
    set(oldest 60)
  else()
    set(oldest 75)
  endif()
  add_library(umt_${name} OBJECT ${source})
  set_target_properties(umt_${name} PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES ${oldest}-virtual)
  umt_embed($<TARGET_OBJECTS:umt_${name}> umt_${name}_ptx text)
  add_library(umt_${name}_ptx STATIC ${text})
  add_dependencies(umt_${name}_ptx umt_${name})
endfunction()
