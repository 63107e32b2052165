"""Reports, plots and sweeps. The umtune command starts these modules, and they call it for data."""
