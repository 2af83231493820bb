"""The doors to Rootward, a folder for each, above the input reading and the reports that they share."""
