"""What it takes to keep the service running: health, metrics, limits and backups."""
