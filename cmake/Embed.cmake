# roam_embed(TARGET SYMBOL FILE...): compiles the files into TARGET as `const embedded_t SYMBOL[]`.
# See common/base/embedded.h. The build runs this same file as a script to write the C.
if(NOT CMAKE_SCRIPT_MODE_FILE)
    function(roam_embed target symbol)
        set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
        add_custom_command(OUTPUT ${output}
            COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DSYMBOL=${symbol} "-DFILES=${ARGN}"
                -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
            DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
            WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
        target_sources(${target} PRIVATE ${output})
    endfunction()
    return()
endif()

set(code "#include \"base/embedded.h\"\n\nconst embedded_t ${SYMBOL}[] = {\n")
foreach(path ${FILES})
    get_filename_component(name ${path} NAME)
    file(SIZE ${path} size)
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND code "    {\"${name}\", {(const uint8_t *)\"${escaped}\", ${size}}},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}    {0},\n};\n")
