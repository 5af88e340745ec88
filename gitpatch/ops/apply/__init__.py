"""`apply`, the default command. Start reading at `pipeline.py`."""
