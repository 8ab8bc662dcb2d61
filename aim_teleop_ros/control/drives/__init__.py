"""Compensation for the lag and sag of position drives, and the bound on contact force."""
