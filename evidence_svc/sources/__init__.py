"""Where evidence comes from: a folder for each kind of source."""
