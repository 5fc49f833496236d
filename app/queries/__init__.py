"""What the API returns and the dashboard shows: each value, with the function that reads it."""
