#!/bin/bash
# Lints every JavaScript file in the repository, and checks it against its JSDoc types.
set -euo pipefail
cd "$(dirname "$0")/.."

# Debian's eslint finds its modules here, also when node itself is not Debian's.
export NODE_PATH=/usr/share/nodejs${NODE_PATH:+:$NODE_PATH}

mapfile -t files < <(git ls-files --cached --others --exclude-standard '*.js' '*.mjs')
eslint --format unix --max-warnings 0 "${files[@]}"
checked=$(tsc --project tsconfig.json --listFiles) || {
    grep -v '^/' <<<"$checked"
    exit 1
}
for file in "${files[@]}"; do
    grep -qF "/$file" <<<"$checked" || {
        echo "$file is not type-checked; add its folder to tsconfig.json" >&2
        exit 1
    }
done
echo "JavaScript: ${#files[@]} files pass eslint and tsc"
