"""One reader per dataset, giving plain records; splits, caches and downloads."""
