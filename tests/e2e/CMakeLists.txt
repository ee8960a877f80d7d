roam_tests(e2e)

# These tests run the programs, so building one builds those too.
foreach(program roam_tool roam-gateway roam-space roam_example roam_static)
    if(TARGET ${program})
        add_dependencies(roam_e2e_helpers ${program})
    endif()
endforeach()
