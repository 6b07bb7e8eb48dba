"""What an agent did, and which parts of a skill it used."""
