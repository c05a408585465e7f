"""Files that readers share: tables, folders, downloads and the pixel cache."""
