"""JSON and JSON Lines, in the styles that data sets, taggers and annotation tools write."""
