"""What every other package leans on. Nothing here knows about tables or privacy."""
