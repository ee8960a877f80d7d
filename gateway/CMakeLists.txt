roam_module(gateway_core core roam_cluster roam_world roam_token)
roam_module(gateway_tutorial tutorial roam_gateway_core roam_view roam_proto_tutorial m)

roam_require(ssl libssl)
roam_require(websockets libwebsockets)
file(GLOB shell CONFIGURE_DEPENDS shell/*.c)
add_executable(roam-gateway ${shell})
target_link_libraries(roam-gateway PRIVATE roam_gateway_tutorial roam_node roam_load
    PkgConfig::jansson PkgConfig::ssl PkgConfig::websockets)
