"""Generated from proto/ by scripts/generate_protobuf.py."""
