"""The dashboard: pages rendered on the server from the values that the API returns."""
