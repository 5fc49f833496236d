"""What a branch's history says about a fix: presence, reverts, re-lands and follow-ups."""
