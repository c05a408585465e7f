"""One reader per dataset, giving plain records; splits, caches and downloads.

Runs store a reader's module path in their config, so readers keep their places.

Readers:            afw, pointing04, aflw2000, synthetic, table; clips for videos
Unpacked by users:  multipie, mcgill, sfew, pasc, ijba, vw300, faw3d, lp300w, biwi
What they give:     records, labels
Files:              sheets, points, matlab, folders, frames, downloads
Missing labels:     overlay (the user's), landmarks (fitted), detected and estimated (a model's)
Dividing:           splits, balance, exposure
Pixels on disk:     cache, store, scenes
Rendered heads:     head, meshes, rendering
"""
