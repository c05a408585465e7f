"""What readers share: CSV tables and their columns, folders, downloads and the pixel cache."""
