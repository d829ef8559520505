"""The append-only record of what happened. It holds opaque ids and imports no other part of Synapse."""
