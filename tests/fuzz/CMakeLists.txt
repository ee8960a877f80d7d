# Each NAME_fuzz.c is a libFuzzer target, fuzz_NAME, which run.sh builds and runs. Other builds
# only compile them, so that they keep up with the code and the linter sees them.
option(ROAM_FUZZ "Link the fuzz targets with libFuzzer; needs clang" OFF)

file(GLOB targets CONFIGURE_DEPENDS *_fuzz.c)
get_property(modules GLOBAL PROPERTY ROAM_MODULES)
add_custom_target(fuzzers)
foreach(target ${targets})
    get_filename_component(name ${target} NAME)
    string(REGEX REPLACE "(.*)_fuzz\\.c" "fuzz_\\1" name ${name})
    if(ROAM_FUZZ)
        add_executable(${name} ${target})
        target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(${name} OBJECT ${target})
    endif()
    target_link_libraries(${name} PRIVATE ${modules} m)
    add_dependencies(fuzzers ${name})
endforeach()
