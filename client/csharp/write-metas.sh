#!/usr/bin/env bash
# Gives every file and folder of a Unity package its .meta file. A GUID is the hash of the path, so
# every build has the same ones. Scenes refer to a component by its GUID: never move its file.
set -euo pipefail
cd "${1:?Usage: client/csharp/write-metas.sh PACKAGE-FOLDER}"

# plugin SYSTEM PLAYER: loads in that system's 64-bit editor and player, and nowhere else.
plugin() {
    cat <<TEXT
PluginImporter:
  externalObjects: {}
  serializedVersion: 2
  iconMap: {}
  executionOrder: {}
  defineConstraints: []
  isPreloaded: 0
  isOverridable: 0
  isExplicitlyReferenced: 0
  validateReferences: 1
  platformData:
  - first:
      Any:
    second:
      enabled: 0
      settings: {}
  - first:
      Editor: Editor
    second:
      enabled: 1
      settings:
        CPU: x86_64
        DefaultValueInitialized: true
        OS: $1
  - first:
      Standalone: $2
    second:
      enabled: 1
      settings:
        CPU: x86_64
TEXT
}

importer() { printf '%s:\n  externalObjects: {}\n' "$1"; }

settings() {
    case $1 in
    *.so) plugin Linux Linux64 ;;
    *.dll) plugin Windows Win64 ;;
    *.cs) importer MonoImporter && echo "  serializedVersion: 2" ;;
    *.asmdef) importer AssemblyDefinitionImporter ;;
    package.json) importer PackageManifestImporter ;;
    *.md | *.yaml) importer TextScriptImporter ;;
    *) echo "folderAsset: yes" && importer DefaultImporter ;;
    esac
}

# Unity does not import a folder whose name ends in a tilde, but copies the samples out of it.
find . -mindepth 1 ! -name '*.meta' ! -name '*~' -printf '%P\n' | while read -r path; do
    guid=$(printf 'org.roam.client/%s' "$path" | md5sum)
    { printf 'fileFormatVersion: 2\nguid: %s\n' "${guid%% *}" && settings "$path"; } >"$path.meta"
done
