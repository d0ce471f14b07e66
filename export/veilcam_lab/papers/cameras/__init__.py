"""The privacy-aware camera study (Carvalho et al.): its lens, table and sweep."""
