roam_module(check . roam_node roam_load roam_script)
roam_command(check roam_check "Check a world file, and draw its maps")
