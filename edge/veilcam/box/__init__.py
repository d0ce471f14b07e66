"""A flashed box: its set-up at boot, its status file, and the files that a fleet of them needs."""
