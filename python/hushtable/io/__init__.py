"""Records in and out of frames and files, and the types that they are stored in."""
