roam_require(crypto libcrypto)
roam_require(jansson jansson)
roam_module(token . roam_wire PkgConfig::crypto PkgConfig::jansson)
