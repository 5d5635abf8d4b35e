any_control_plane() { control_planes | sed -n 1p; }
