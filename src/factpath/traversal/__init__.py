"""Path search, metapaths and random walks."""
