roam_require(uv libuv)
roam_require(czmq libczmq)
roam_require(zmq libzmq)
roam_require(crypto libcrypto)
roam_module(node . roam_cluster roam_directory
    PkgConfig::uv PkgConfig::czmq PkgConfig::zmq PkgConfig::crypto)
