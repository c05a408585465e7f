"""3D face landmarks from a nose box and a pose."""
