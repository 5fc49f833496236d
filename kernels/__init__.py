"""The op catalogue, contracts, compile probe, executors and judge. A plain library."""
