"""What is kept on disk: run directories, checkpoints and deal records."""
