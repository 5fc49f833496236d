"""What runs on build and GPU machines: toolchains, and the compile and sweep jobs."""
