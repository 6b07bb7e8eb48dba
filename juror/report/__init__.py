"""What a run shows, as one typed report and the formats that it is written in."""
