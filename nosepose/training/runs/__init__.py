"""A job's folder: what is stored and logged there, resuming it, and comparing a sweep's."""
