#!/bin/bash
# Roam outside its checkout: installed, packaged, and pulled into another CMake project.
#
#     tests/deploy/package.sh [BUILD-FOLDER]
build=$(realpath "${1:-build}")
# shellcheck source=tests/deploy/common.sh
. "$(dirname "$0")/common.sh"
need curl jq git dpkg-deb dpkg-shlibdeps file

show_evidence() { tail -n 20 "$scratch"/*.log; }

runs_the_demo() {
    start_cluster "$1/bin/roam" --bots 5
    await "bots play in the demo world" state "$monitor" '.players == 5'
    check "it serves the play page" cmp "$build/web/index.html" <(get "$web/index.html")
    if [ -f "$build/web/lib/roam.wasm" ]; then
        check "and its library" cmp "$build/web/lib/roam.wasm" <(get "$web/lib/roam.wasm")
    fi
    # A program that fell back on the checkout would work here, and nowhere else.
    get "$monitor/state.json" | jq '.processes[].pid' | while read -r pid; do
        tr '\0' '\n' <"/proc/$pid/cmdline" && tr '\0' '\n' <"/proc/$pid/environ" | grep ^ROAM_WORLD=
        readlink "/proc/$pid/exe"
    done >"$scratch/paths"
    check "its world is the installed one" prints /world.yaml grep -F "$1/" "$scratch/paths"
    check "it uses nothing from the checkout" not grep -F -e "$root/" -e "$build/" "$scratch/paths"
    stop_cluster
    rm -rf "$scratch/data"
}

cd "$scratch" || exit
check "cmake --install works under any prefix" cmake --install "$build" --prefix "$scratch/a prefix"
runs_the_demo "$scratch/a prefix"

check "CPack makes a package" cpack --config "$build/CPackConfig.cmake" -B "$scratch/packages"
package=("$scratch"/packages/roam_*.deb)
for dependency in libzmq5 libhiredis libprotobuf-c1 libwebsockets-evlib-uv redis-server; do
    check "it depends on $dependency" prints $dependency dpkg-deb --field "${package[0]}" Depends
done
quietly dpkg-deb --extract "${package[0]}" "$scratch/unpacked"
runs_the_demo "$scratch/unpacked/usr"

# A repository of the files as they are now, committed or not.
mkdir "$scratch/roam.git"
git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null --files-from - --ignore-failed-read -c | tar -C "$scratch/roam.git" -x
quietly git -C roam.git init --initial-branch main
quietly git -C roam.git add .
quietly git -C roam.git -c user.name=test -c user.email=test@localhost commit -m Roam
check "a game pulls Roam from a git URL" \
    cmake -S "$root/tests/deploy/game" -B game -G Ninja "-DROAM_URL=file://$scratch/roam.git"
check "and builds" cmake --build game
check "and runs" prints "$("$build/bin/roam" --version | cut -d' ' -f2)" game/game
check "without looking for a server's libraries" \
    not grep -iE '^(c?zmq|hiredis|uv|websockets|yaml|png|jansson|lua)[a-z]*_FOUND' game/CMakeCache.txt
