"""What `cherrygate doctor` looks at."""
