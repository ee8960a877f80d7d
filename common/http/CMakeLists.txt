roam_require(websockets libwebsockets)
roam_require(uv libuv)
roam_module(http . roam_base PkgConfig::websockets PkgConfig::uv)
