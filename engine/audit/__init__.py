"""Pre-registration and audit: locks, deviations, rehearsals, the output folder and its verification."""
